-- The last token is kept for a lease time, which covers a clock that goes back by less than that.

local id, owner, lease = unpack(ARGV)
local LAST_FENCE = KEYS[7]

load_state()
local hold = find(id, owner)
if not hold or hold.weight < EXCLUSIVE_WEIGHT then return false end

if hold.fence == 0 then
  read_clock()
  hold.fence = math.max(micros, (redis.call('GET', LAST_FENCE) or 0) + 1)
  set_until(LAST_FENCE, hold.fence, math.ceil(hold.fence / 1000) + lease)
  save(hold)
end
return hold.fence
