-- Gives 1, 0 when the hold has ended, -1 for a rival, or what wait_or_leave() gives.
-- An upgrader waits ahead of everyone, with the ticket 0.

local id, owner, waiter, will_wait = unpack(ARGV)

survey()
if is_behind then return { ok = 'again' } end
local hold = find(id, owner)
if not hold then return 0 end

if load > hold.weight then
  local rival = redis.call('ZRANGEBYSCORE', LINE, '0', '0')[1]
  if rival and rival ~= waiter then
    if live_place(rival) then return -1 end
    leave(rival)
  end
  return wait_or_leave(waiter, will_wait, '0', WHOLE - hold.weight, WHOLE)
end

-- A hold that is exclusive already is written too: WAIT covers only a connection's own writes.
read_clock()
leave(waiter)
remove(hold)
hold.weight = WHOLE
add(hold)
return 1
