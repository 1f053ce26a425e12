if not reap_expired() then return AGAIN end

local job = find(ARGV[1])
if not job or job.state ~= 'failed' then return 0 end

redis.call('ZREM', FAILED, job.id)
job.attempts, job.losses, job.error, job.trace = 0, 0, false, nil
if job.group and redis.call('HSET', JOBS, 'g' .. job.group, '') == 0 then
  job.state, job.ready_at, job.held_at = 'held', now, now
  save(job)
  redis.call('ZADD', HELD, '0', held_member(job))
  has_used_time = true
else
  put_back(job, now)
end
return 1
