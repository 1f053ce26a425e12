-- Gives 1, or what enqueue_or_give_up() gives.

local undated, limit = ARGV[1], ARGV[4]
local waiter, will_wait, ticket = waiter_at(5)
local hold = decode(undated)

load_state()
if not value and redis.call('EXISTS', LOCK) == 1 then
  return { err = 'WRONGTYPE the key of the lock holds something else: choose another lock_prefix' }
end
local reserved = wake_ahead_of(ticket)
if needs_rerun then return { ok = 'again' } end
limit = tonumber(limit)
if not reserved or reserved + hold.weight > limit then
  return enqueue_or_give_up(waiter, will_wait, ticket, hold.weight, limit)
end

read_clock()
set_start(hold, now)
add(hold)
if waiter ~= '' then dequeue(waiter) end
wake_next()
return 1
