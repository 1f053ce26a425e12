-- Starts every script of a lock or semaphore. Times are milliseconds on the server's clock.
--
-- LOCK decides: once it is gone, whoever deleted it, what the other keys say of holds is void.
-- A server that is out of memory refuses a script only if its first write adds data. So a script
-- that must work there starts with a removal.

local LOCK, HOLDER, SHARES, ENDS, WAIT_QUEUE, WAITERS = unpack(KEYS)
local SHARED, NEVER, UNKNOWN, ID_BYTES, RECORD = '\0shared', 2 ^ 46, -1, 16, '<c16dddddBc0'

-- Set by read_clock().
local now, micros
-- Set by load_state(): LOCK's value, the exclusive hold, the sum of all weights, and whether more
-- has expired than one run may clear away, so that the client must run the script again.
local value, exclusive, load, needs_rerun = false, nil, 0, false

local function read_clock()
  if now then return end
  local clock = redis.call('TIME')
  micros = clock[1] * 1000000 + clock[2]
  now = math.floor(micros / 1000)
end

-- `lease` is 0 for a detached hold, and `expiry` is the end of the ttl. In an undated record, as a
-- client writes it, `since` is 0 and `expiry` is the ttl itself.
local function decode(record)
  local id, weight, lease, since, expiry, fence, process, owner_at = struct.unpack(RECORD, record)
  return {
    id = id, weight = weight, lease = lease, since = since, expiry = expiry,
    fence = fence, process = process, owner = record:sub(owner_at),
  }
end

local function encode(hold)
  return struct.pack(
    RECORD, hold.id, hold.weight, hold.lease, hold.since, hold.expiry, hold.fence, #hold.process, hold.process
  ) .. hold.owner
end

local function set_start(undated, since)
  undated.since, undated.expiry = since, undated.expiry == 0 and NEVER or since + undated.expiry
end

-- A hold lasts through the millisecond `ends`. A key that is told to expire in the present
-- millisecond is deleted at once, so keys are given the next one.
local function set_until(key, text, ends)
  if ends == NEVER then return redis.call('SET', key, text) end
  redis.call('SET', key, text, 'PXAT', ends + 1)
end

-- The keys of shared holds end with the last of them. If that is past, this deletes them, so a script
-- adds no share afterwards. LOCK comes last, so that it cannot outlast the others.
local function update_share_expiry()
  local last = redis.call('ZRANGE', ENDS, '-1', '-1', 'WITHSCORES')[2]
  if not last then
    value, load = false, 0
    return redis.call('UNLINK', LOCK, SHARES, ENDS)
  end
  for _, key in ipairs({ ENDS, SHARES, LOCK }) do
    if tonumber(last) == NEVER then redis.call('PERSIST', key) else redis.call('PEXPIREAT', key, last + 1) end
  end
end

local function end_of(hold)
  return hold.lease == 0 and hold.expiry or math.min(hold.expiry, now + hold.lease)
end

-- Writes a hold, and starts its lease afresh.
local function save(hold)
  local ends, record = end_of(hold), encode(hold)
  if hold.weight == EXCLUSIVE_WEIGHT then
    set_until(LOCK, hold.owner, ends)
    return set_until(HOLDER, record, ends)
  end
  redis.call('HSET', SHARES, 'h' .. hold.id, record)
  redis.call('ZADD', ENDS, ends, hold.id)
  update_share_expiry()
end

local function ids_of(owner)
  return redis.call('HGET', SHARES, 'o' .. owner) or ''
end

local function add(hold)
  if hold.weight < EXCLUSIVE_WEIGHT then
    if not value then
      -- With an expiry already, in case the script fails before update_share_expiry().
      set_until(LOCK, SHARED, end_of(hold))
      redis.call('UNLINK', HOLDER, SHARES, ENDS)
    end
    redis.call('HINCRBY', SHARES, 'load', hold.weight)
    if hold.lease == 0 then redis.call('HSET', SHARES, 'o' .. hold.owner, ids_of(hold.owner) .. hold.id) end
  end
  load = load + hold.weight
  save(hold)
end

local function drop_share(hold)
  load = load - hold.weight
  redis.call('ZREM', ENDS, hold.id)
  redis.call('HDEL', SHARES, 'h' .. hold.id)
  redis.call('HINCRBY', SHARES, 'load', -hold.weight)
  if hold.lease == 0 then
    local ids = ids_of(hold.owner)
    local from, to = ids:find(hold.id, 1, true)
    ids = ids:sub(1, from - 1) .. ids:sub(to + 1)
    if ids == '' then redis.call('HDEL', SHARES, 'o' .. hold.owner) else redis.call('HSET', SHARES, 'o' .. hold.owner, ids) end
  end
end

local function remove(hold)
  if hold.weight == EXCLUSIVE_WEIGHT then
    value, load = false, 0
    return redis.call('UNLINK', LOCK, HOLDER, SHARES, ENDS)
  end
  drop_share(hold)
  update_share_expiry()
end

local function share(id)
  local record = redis.call('HGET', SHARES, 'h' .. id)
  return record and decode(record)
end

-- Reads who holds, and drops a batch of the shared holds that have expired.
local function load_state()
  local record
  value, record = unpack(redis.call('MGET', LOCK, HOLDER))
  if not value then return end
  exclusive, load = record and decode(record), EXCLUSIVE_WEIGHT
  local is_ours = exclusive and exclusive.owner == value
  if is_ours and exclusive.since ~= 0 then return end
  local left = redis.call('PTTL', LOCK)
  read_clock()
  if is_ours then
    -- The key still has its first expiry, which tells when it was set.
    local lease, ttl = exclusive.lease, exclusive.expiry
    local first_ttl = math.min(lease > 0 and lease or NEVER, ttl > 0 and ttl or NEVER)
    exclusive.is_stored_undated = true
    return set_start(exclusive, now - math.max(first_ttl - left, 0))
  elseif value ~= SHARED then
    -- Another program's SET NX, which is to us a detached hold.
    exclusive = {
      id = string.rep('\0', ID_BYTES), weight = EXCLUSIVE_WEIGHT, lease = 0, since = UNKNOWN,
      expiry = left < 0 and NEVER or now + left, fence = 0, process = '', owner = value,
    }
    return
  end
  exclusive, load = nil, tonumber(redis.call('HGET', SHARES, 'load')) or EXCLUSIVE_WEIGHT
  local expired = redis.call('ZRANGEBYSCORE', ENDS, '-inf', now - 1, 'LIMIT', '0', BATCH)
  for _, id in ipairs(expired) do
    local hold = share(id)
    if hold then drop_share(hold) else redis.call('ZREM', ENDS, id) end
  end
  if #expired > 0 and redis.call('EXISTS', ENDS) == 0 then update_share_expiry() end
  needs_rerun = #expired == BATCH
end

local function live_share(id)
  local ends = redis.call('ZSCORE', ENDS, id)
  return ends and tonumber(ends) >= now and share(id)
end

-- The hold with this id, or else a detached one of this owner. Either may be empty.
local function find(id, owner)
  if not value then return nil end
  if exclusive then
    return (exclusive.id == id or exclusive.lease == 0 and owner ~= '' and exclusive.owner == owner) and exclusive
  end
  local hold, ids = live_share(id), owner ~= '' and ids_of(owner) or ''
  for at = 1, #ids, ID_BYTES do
    hold = hold or live_share(ids:sub(at, at + ID_BYTES - 1))
  end
  return hold
end
