local id, token, lease = unpack(ARGV)

local job = find(id)
if not is_leased(job, token) then return 0 end

redis.call('ZREM', leases_of(job), id)
extend_lease(job, lease)
return 1
