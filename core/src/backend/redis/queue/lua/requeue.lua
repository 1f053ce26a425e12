if not reap_expired() then return { ok = 'again' } end

local job = find(ARGV[1])
if not job or job.state ~= 'failed' then return 0 end

redis.call('ZREM', FAILED, job.id)
job.attempts, job.losses, job.error = 0, 0, false
put_back(job, now)
return 1
