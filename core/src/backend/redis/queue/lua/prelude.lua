-- Starts every script of a queue: its keys, its time and its totals. Times are microseconds on the
-- server's clock.
--
-- A server that is out of memory judges a script by its first write. So `push` starts with one that
-- it refuses, and whatever drains the queue starts with a removal, which it accepts.

local JOBS, WAITING, RUNNING, FAILED, DONE, KEPT, CLOCK,
  TOTALS, RANKED, HELD, LEASED, CANCELLING, LEADER, FOLLOWERS = unpack(KEYS)
local AGAIN = { ok = 'again' }

local clock = redis.call('TIME')
local last_time, totals_record, leader = unpack(redis.call('MGET', CLOCK, TOTALS, LEADER))
-- The order of jobs rests on `now`, and the server's clock can step back: Valkey's does under load.
local now = math.max(clock[1] * 1000000 + clock[2], (last_time or 0) + 1)

local function save_clock()
  redis.call('SET', CLOCK, now)
end

-- `jobs` and `bytes` measure the jobs that are not done, `kept` and `kept_bytes` the others.
local is_paused, pushed, started, done, retried, failures, wait_time, run_time,
  jobs, bytes, kept, kept_bytes, kept_until = false, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
if totals_record then
  is_paused, pushed, started, done, retried, failures, wait_time, run_time,
  jobs, bytes, kept, kept_bytes, kept_until = cmsgpack.unpack(totals_record)
  -- The keys of done jobs have expired by themselves.
  if kept_until <= now then kept, kept_bytes = 0, 0 end
end
local has_changed = false

-- Ends every script.
local function save_totals()
  if not has_changed then return end
  local record = cmsgpack.pack(
    is_paused, pushed, started, done, retried, failures, wait_time, run_time,
    math.max(jobs, 0), math.max(bytes, 0), math.max(kept, 0), math.max(kept_bytes, 0), kept_until)
  if jobs > 0 or is_paused then return redis.call('SET', TOTALS, record) end
  local left = math.ceil(math.max(kept_until - now, 0) / 1000)
  redis.call('SET', TOTALS, record, 'PX', left + TOTALS_LIFE)
end

-- The id and the score at this rank of a sorted set.
local function at_rank(key, rank)
  local found = redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')
  return found[1], tonumber(found[2])
end
