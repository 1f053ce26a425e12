-- The waiters, first come first served. Each is known by the channel on which it listens.
--
-- A waiter keeps its ticket, so one that is wrongly dropped as dead gets its place back.

-- Waiters also look by themselves, for expiries and for programs that announce nothing.
local PAUSE_PER_RANK, LONGEST_PAUSE = 100, 1000
-- How long a waiter keeps its place after its last look, and after it was called.
local PLACE_KEPT, CALL_KEPT = 3000, 500

local function leave(waiter)
  redis.call('ZREM', LINE, waiter)
  redis.call('HDEL', PLACES, waiter)
end

local function live_place(waiter)
  read_clock()
  local record = redis.call('HGET', PLACES, waiter)
  if not record then return nil end
  local place = {}
  place.weight, place.limit, place.kept_until, place.is_called = cmsgpack.unpack(record)
  return place.kept_until >= now and is_heard(waiter) and place
end

-- Calls those ahead of `ticket` for whom there is room. Gives the load once they all have come,
-- or nothing if one of them must still wait.
local function call_ahead_of(ticket)
  local promised, called = load, 0
  for _ = 1, BATCH do
    local waiter = redis.call('ZRANGEBYSCORE', LINE, '-inf', '(' .. ticket, 'LIMIT', tostring(called), '1')[1]
    if not waiter then return promised end
    local place = live_place(waiter)
    if not place then
      leave(waiter)
    elseif promised + place.weight > place.limit then
      return nil
    else
      promised, called = promised + place.weight, called + 1
      if not place.is_called then
        redis.call('HSET', PLACES, waiter, cmsgpack.pack(place.weight, place.limit, now + CALL_KEPT, true))
        redis.pcall('PUBLISH', waiter, '')
      end
    end
  end
  is_behind = is_behind or called < BATCH
end

local function call_next()
  if redis.call('EXISTS', LINE) == 1 then call_ahead_of('+inf') end
end

-- For a caller that found no room. Gives its ticket, and the time until it should look again.
local function wait_or_leave(waiter, will_wait, ticket, weight, limit)
  if will_wait == '0' then
    leave(waiter)
    if waiter ~= '' then call_next() end
    return { 0, 0 }
  end
  read_clock()
  ticket = ticket == '+inf' and micros or tonumber(ticket)
  redis.call('ZADD', LINE, ticket, waiter)
  redis.call('HSET', PLACES, waiter, cmsgpack.pack(weight, limit, now + PLACE_KEPT, false))
  if sole and sole.is_stored_as_draft then redis.call('SET', HOLDER, encode(sole), 'KEEPTTL') end
  redis.call('PEXPIRE', LINE, PLACE_KEPT)
  redis.call('PEXPIRE', PLACES, PLACE_KEPT)
  local rank = redis.call('ZRANK', LINE, waiter)
  local pause = math.min((rank + 1) * PAUSE_PER_RANK, LONGEST_PAUSE)
  local left = rank == 0 and redis.call('PTTL', LOCK) or -1
  return { ticket, left < 0 and pause or math.min(pause, left + 1) }
end
