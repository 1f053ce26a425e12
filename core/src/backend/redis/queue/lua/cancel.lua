if not reap_expired() then return AGAIN end

local job = find(ARGV[1])
if not job or job.state == 'failed' or job.state == 'cancelling' then return 0 end

local state = 'failed'
if job.state ~= 'running' then
  withdraw(job)
else
  end_delivery(job)
  if job.group then
    state = 'cancelling'
    redis.call('ZADD', CANCELLING, job.ends_at, job.id)
  end
end
enter_failed(job, state, ARGV[2])
return 1
