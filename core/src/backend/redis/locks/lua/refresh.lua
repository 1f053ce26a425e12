-- Restarts the lease, and the ttl too if one is given.

local id, owner, ttl = unpack(ARGV)

load_state()
local hold = find(id, owner)
if not hold then return 0 end

read_clock()
if ttl then hold.expiry = ttl == '0' and NEVER or now + ttl end
-- A server that is out of memory runs a script whose first write is a removal.
redis.call('DEL', HOLDER)
save(hold)
return 1
