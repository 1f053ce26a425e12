-- Gives 1, or what wait_or_leave() gives.

local draft, _, _, limit, waiter, will_wait, ticket = unpack(ARGV)
local hold = decode(draft)

survey()
if not value and redis.call('EXISTS', LOCK) == 1 then
  return { err = 'WRONGTYPE the key of the lock holds something else: choose another lock_prefix' }
end
local promised = call_ahead_of(ticket)
if is_behind then return { ok = 'again' } end
limit = tonumber(limit)
if not promised or promised + hold.weight > limit then
  return wait_or_leave(waiter, will_wait, ticket, hold.weight, limit)
end

read_clock()
date(hold, now)
add(hold)
if waiter ~= '' then leave(waiter) end
call_next()
return 1
