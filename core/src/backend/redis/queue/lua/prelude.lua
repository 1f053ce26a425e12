-- Starts every script of a queue. Times are microseconds on the server's clock.
--
-- A server that is out of memory refuses a script only if its first write adds data. So `push`
-- starts with such a write, and whatever drains the queue starts with a removal.

local JOBS, WAITING, RUNNING, FAILED, DONE, KEPT, CLOCK = unpack(KEYS)

-- The order of jobs rests on `now`, and the server's clock can step back: Valkey's does under load.
local clock = redis.call('TIME')
local now = math.max(clock[1] * 1000000 + clock[2], (redis.call('GET', CLOCK) or 0) + 1)

local function save_clock()
  redis.call('SET', CLOCK, now)
end

-- CLOCK only keeps jobs in order, so it goes with the last of them.
local function drop_unused_clock()
  if redis.call('EXISTS', JOBS) == 0 then redis.call('DEL', CLOCK) end
end

local function decode(id, record)
  local job = { id = id }
  job.state, job.attempts, job.max_attempts, job.losses, job.keep, job.ready_at, job.ends_at,
  job.stalls_at, job.token, job.progress, job.message, job.error = cmsgpack.unpack(record)
  return job
end

local function encode(job)
  return cmsgpack.pack(
    job.state, job.attempts, job.max_attempts, job.losses, job.keep, job.ready_at, job.ends_at,
    job.stalls_at, job.token, job.progress, job.message, job.error)
end

-- A job that is not done.
local function find(id)
  local record = redis.call('HGET', JOBS, 'j' .. id)
  return record and decode(id, record)
end

local function find_done(id)
  local record = redis.call('HGET', DONE, id)
  if not record then return nil end
  local job = {}
  job.kept_until, job.attempts, job.token, job.message, job.result = cmsgpack.unpack(record)
  return job.kept_until > now and job or nil
end

local function save(job)
  redis.call('HSET', JOBS, 'j' .. job.id, encode(job))
end

local function drop(job)
  redis.call('HDEL', JOBS, 'j' .. job.id, 'p' .. job.id)
  drop_unused_clock()
end

-- The id and the score at this rank of a sorted set.
local function at_rank(key, rank)
  local found = redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')
  return found[1], tonumber(found[2])
end

local function notify_end(job)
  notify(DONE .. ':' .. job.id)
end

-- A sleeping worker waits for the head of the queue, so only a new head wakes it.
local function enqueue(job)
  redis.call('ZADD', WAITING, job.ready_at, job.id)
  save_clock()
  if redis.call('ZRANK', WAITING, job.id) == 0 then notify(WAITING) end
end

-- The keys of done jobs expire with the last of them.
local function update_done_expiry()
  local _, last = at_rank(KEPT, '-1')
  if not last then return end
  local milliseconds = math.ceil(last / 1000)
  redis.call('PEXPIREAT', DONE, milliseconds)
  redis.call('PEXPIREAT', KEPT, milliseconds)
end

local function drop_done(ids)
  redis.call('ZREM', KEPT, unpack(ids))
  redis.call('HDEL', DONE, unpack(ids))
end
