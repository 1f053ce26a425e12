local id, token, lease, ttl, fraction, message = unpack(ARGV)

local job = find(id)
if not is_leased(job, token) or job.state ~= 'running' then return 0 end

redis.call('ZREM', leases_of(job), id)
job.stalls_at, job.progress, job.message = now + ttl, fraction, message
extend_lease(job, lease)
return 1
