-- Restarts the lease, and the ttl too if one is given.

local id, owner, ttl = unpack(ARGV)

survey()
local hold = find(id, owner)
if not hold then return 0 end

read_clock()
if ttl then hold.expiry = ttl == '0' and NEVER or now + ttl end
-- The removal that lets a full server run the rest.
redis.call('DEL', HOLDER)
save(hold)
return 1
