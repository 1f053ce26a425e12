-- Gives the next cursor and a page of holds.

local page = {}
local function describe(hold)
  local age = hold.since ~= UNKNOWN and math.max(now - hold.since, 0)
  local ttl = hold.expiry < NEVER and math.max(hold.expiry - now, 0)
  page[#page + 1] = { hold.id, hold.owner, hold.weight, hold.lease, age, ttl, hold.process }
end

load_state()
if needs_rerun then return { ok = 'again' } end
read_clock()
if exclusive then describe(exclusive) end
if exclusive or not value then return { '0', page } end

local cursor, found = unpack(redis.call('HSCAN', SHARES, ARGV[1], 'MATCH', 'h*', 'COUNT', BATCH))
for i = 2, #found, 2 do describe(decode(found[i])) end
return { cursor, page }
