local id, token, lease, ttl, fraction, message = unpack(ARGV)

local job = find(id)
if not is_delivered(job, token) then return 0 end

redis.call('ZREM', RUNNING, id)
job.stalls_at, job.progress, job.message = now + ttl, fraction, message
extend_lease(job, lease)
return 1
