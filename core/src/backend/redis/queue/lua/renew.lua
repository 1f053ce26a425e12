local id, token, lease = unpack(ARGV)

local job = find(id)
if not is_delivered(job, token) then return 0 end

redis.call('ZREM', RUNNING, id)
extend_lease(job, lease)
return 1
