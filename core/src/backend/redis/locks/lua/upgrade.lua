-- Gives 1, 0 when the hold has ended, -1 for a rival, or what enqueue_or_give_up() gives.
-- An upgrader waits ahead of everyone, with the ticket 0.

local id, owner = ARGV[1], ARGV[2]
local waiter, will_wait = waiter_at(3)

load_state()
if needs_rerun then return { ok = 'again' } end
local hold = find(id, owner)
if not hold then return 0 end

if load > hold.weight then
  local rival = redis.call('ZRANGEBYSCORE', WAIT_QUEUE, '0', '0')[1]
  if rival and rival ~= waiter then
    if live_entry(rival) then return -1 end
    dequeue(rival)
  end
  return enqueue_or_give_up(waiter, will_wait, '0', EXCLUSIVE_WEIGHT - hold.weight, EXCLUSIVE_WEIGHT)
end

-- A hold that is exclusive already is written too: WAIT covers only a connection's own writes.
read_clock()
dequeue(waiter)
remove(hold)
hold.weight = EXCLUSIVE_WEIGHT
add(hold)
return 1
