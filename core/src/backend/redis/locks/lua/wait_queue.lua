-- The wait queue, first come first served. WAIT_QUEUE orders the waiters by ticket, and WAITERS has
-- each one's entry. A waiter is named by the channel to which it subscribes, and is dead without it.
--
-- A waiter keeps its ticket, so one that is wrongly dropped as dead gets its position back.

-- Waiters also poll, since neither an expiry nor another program publishes anything.
local PAUSE_PER_RANK, LONGEST_PAUSE = 100, 1000
-- How long a waiter stays in the queue after its last poll, and after it was woken.
local WAITER_TTL, WOKEN_TTL = 3000, 500

-- The caller's channel, whether it will wait, and its ticket: the last arguments, as far as it has them.
local function waiter_at(first)
  return ARGV[first] or '', ARGV[first + 1] or '0', ARGV[first + 2] or '+inf'
end

local function dequeue(waiter)
  redis.call('ZREM', WAIT_QUEUE, waiter)
  redis.call('HDEL', WAITERS, waiter)
end

local function live_entry(waiter)
  read_clock()
  local record = redis.call('HGET', WAITERS, waiter)
  if not record then return nil end
  local entry = {}
  entry.weight, entry.limit, entry.expires_at, entry.is_woken = cmsgpack.unpack(record)
  return entry.expires_at >= now and has_subscriber(waiter) and entry
end

-- Wakes those ahead of `ticket` for whom there is room. Gives the load once they all have acquired,
-- or nothing if one of them must still wait.
local function wake_ahead_of(ticket)
  local reserved, woken = load, 0
  for _ = 1, BATCH do
    local waiter = redis.call('ZRANGEBYSCORE', WAIT_QUEUE, '-inf', '(' .. ticket, 'LIMIT', tostring(woken), '1')[1]
    if not waiter then return reserved end
    local entry = live_entry(waiter)
    if not entry then
      dequeue(waiter)
    elseif reserved + entry.weight > entry.limit then
      return nil
    else
      reserved, woken = reserved + entry.weight, woken + 1
      if not entry.is_woken then
        redis.call('HSET', WAITERS, waiter, cmsgpack.pack(entry.weight, entry.limit, now + WOKEN_TTL, true))
        redis.pcall('PUBLISH', waiter, '')
      end
    end
  end
  needs_rerun = needs_rerun or woken < BATCH
end

local function wake_next()
  if redis.call('EXISTS', WAIT_QUEUE) == 1 then wake_ahead_of('+inf') end
end

-- For a caller that found no room. Gives its ticket, and the time until it should poll.
local function enqueue_or_give_up(waiter, will_wait, ticket, weight, limit)
  if will_wait == '0' then
    dequeue(waiter)
    if waiter ~= '' then wake_next() end
    return { 0, 0 }
  end
  read_clock()
  ticket = ticket == '+inf' and micros or tonumber(ticket)
  redis.call('ZADD', WAIT_QUEUE, ticket, waiter)
  redis.call('HSET', WAITERS, waiter, cmsgpack.pack(weight, limit, now + WAITER_TTL, false))
  if exclusive and exclusive.is_stored_undated then redis.call('SET', HOLDER, encode(exclusive), 'KEEPTTL') end
  redis.call('PEXPIRE', WAIT_QUEUE, WAITER_TTL)
  redis.call('PEXPIRE', WAITERS, WAITER_TTL)
  local rank = redis.call('ZRANK', WAIT_QUEUE, waiter)
  local pause = math.min((rank + 1) * PAUSE_PER_RANK, LONGEST_PAUSE)
  local left = rank == 0 and redis.call('PTTL', LOCK) or -1
  return { ticket, left < 0 and pause or math.min(pause, left + 1) }
end
