-- Starts every script of a queue: its keys, its time and its totals. Times are microseconds on the
-- server's clock.
--
-- A server that is out of memory judges a script by its first write. So `push` starts with one that
-- it refuses, and whatever drains the queue starts with a removal, which it accepts.
--
-- An ACL that lacks a command stops a script halfway. So those that change a job keep to the commands
-- that release 0.1 asked for.

local JOBS, WAITING, RUNNING, FAILED, DONE, KEPT, CLOCK,
  TOTALS, RANKED, HELD, LEASED, CANCELLING, LEADER, FOLLOWERS = unpack(KEYS)
local AGAIN = { ok = 'again' }

local clock = redis.call('TIME')
local last_time, totals_record, leader = unpack(redis.call('MGET', CLOCK, TOTALS, LEADER))
-- The order of jobs rests on `now`, and the server's clock can step back: Valkey's does under load.
local now = math.max(clock[1] * 1000000 + clock[2], (last_time or 0) + 1)

-- `jobs` and `bytes` measure the jobs that are not done, `kept` and `kept_bytes` the others. `paused`
-- is 1 or 0, and so is `extended`, which is 0 only when no extended job waits or runs.
-- `size_limit` is that of the latest push, only for operators to see.
local TOTALS_FORMAT = '<BBddddddddddddd'
local paused, extended, pushed, started, done, retried, failures, wait_time, run_time,
  jobs, bytes, kept, kept_bytes, kept_until, size_limit = 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0
if totals_record then
  paused, extended, pushed, started, done, retried, failures, wait_time, run_time,
  jobs, bytes, kept, kept_bytes, kept_until, size_limit = struct.unpack(TOTALS_FORMAT, totals_record)
  -- The keys of done jobs have expired by themselves.
  if kept_until <= now then kept, kept_bytes = 0, 0 end
end

-- What `epilogue.lua` has to store.
local has_changed, has_used_time = false, false

-- The id and the score at this rank of a sorted set.
local function at_rank(key, rank)
  local found = redis.call('ZRANGE', key, rank, rank, 'WITHSCORES')
  return found[1], tonumber(found[2])
end
