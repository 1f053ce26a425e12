-- The records of jobs.
--
-- A job with a priority or a group is *extended*. Release 0.1 may work on the same keys during a deploy,
-- and would run such a job out of order. So it is in sorted sets which that release does not know, and
-- the first field of its record says 'running', which that release leaves alone.

local function decode(id, record)
  local state, attempts, max_attempts, losses, keep, ready_at, ends_at, stalls_at, token, progress,
    message, error, trace, backoff, pushed_at, started_at, worker, own_state, priority, group, held_at =
    cmsgpack.unpack(record)
  -- A constructor sizes the table once.
  return {
    id = id, length = #record, state = own_state or state, attempts = attempts,
    max_attempts = max_attempts, losses = losses, keep = keep, ready_at = ready_at, ends_at = ends_at,
    stalls_at = stalls_at, token = token, progress = progress, message = message, error = error,
    trace = trace, backoff = backoff, pushed_at = pushed_at, started_at = started_at, worker = worker,
    is_extended = own_state ~= nil, priority = priority, group = group, held_at = held_at,
  }
end

local function encode(job)
  local record = cmsgpack.pack(
    job.is_extended and 'running' or job.state, job.attempts, job.max_attempts, job.losses, job.keep,
    job.ready_at, job.ends_at, job.stalls_at, job.token, job.progress, job.message, job.error, job.trace,
    job.backoff, job.pushed_at, job.started_at, job.worker)
  if not job.is_extended then return record end
  return record .. cmsgpack.pack(job.state, job.priority, job.group, job.held_at)
end

-- A job that is not done.
local function find(id)
  local record = redis.call('HGET', JOBS, 'j' .. id)
  return record and decode(id, record)
end

local function find_done(id)
  local record = redis.call('HGET', DONE, id)
  if not record then return nil end
  local job = { id = id, state = 'done', progress = '1' }
  job.kept_until, job.attempts, job.token, job.message, job.result, job.pushed_at, job.priority,
  job.group = cmsgpack.unpack(record)
  return job.kept_until > now and job or nil
end

local function save(job)
  local record = encode(job)
  redis.call('HSET', JOBS, 'j' .. job.id, record)
  if #record ~= job.length then
    bytes, job.length, has_changed = bytes + #record - job.length, #record, true
  end
end

-- What a job takes on the server, beside its record and payload.
local function overhead(id)
  return OVERHEAD + 3 * #id
end

-- The clock lasts for as long as a job has a place to keep.
local function drop_unused_clock()
  if redis.call('EXISTS', JOBS) == 1 then return end
  redis.call('DEL', CLOCK)
  jobs, bytes, has_used_time = 0, 0, false
end

local function drop(job)
  local size = overhead(job.id) + job.length + redis.call('HSTRLEN', JOBS, 'p' .. job.id)
  jobs, bytes, has_changed = jobs - 1, bytes - size, true
  redis.call('HDEL', JOBS, 'j' .. job.id, 'p' .. job.id)
  if job.is_extended and redis.call('HINCRBY', JOBS, 'extended', -1) <= 0 then
    redis.call('HDEL', JOBS, 'extended')
  end
  drop_unused_clock()
end

local function drop_done(ids)
  for _, id in ipairs(ids) do
    kept, kept_bytes = kept - 1, kept_bytes - overhead(id) - redis.call('HSTRLEN', DONE, id)
  end
  redis.call('ZREM', KEPT, unpack(ids))
  redis.call('HDEL', DONE, unpack(ids))
  has_changed = true
end

-- Forgets a batch of the done jobs whose `keep` has passed. False when there were none.
local function drop_expired()
  local ids = redis.call('ZRANGEBYSCORE', KEPT, '-inf', now, 'LIMIT', '0', BATCH)
  if #ids > 0 then drop_done(ids) end
  return #ids > 0
end

-- The keys of done jobs expire with the last of them.
local function update_done_expiry()
  local _, last = at_rank(KEPT, '-1')
  kept_until = last or 0
  if not last then return end
  local milliseconds = math.ceil(last / 1000)
  redis.call('PEXPIREAT', DONE, milliseconds)
  redis.call('PEXPIREAT', KEPT, milliseconds)
end

-- Whether an extended job waits or runs. A `clear` by release 0.1 leaves their sets behind.
local function check_extended()
  if extended == 0 or redis.call('EXISTS', RANKED, HELD, LEASED, CANCELLING) == 0 then
    extended = 0
    return false
  end
  if redis.call('HEXISTS', JOBS, 'extended') == 1 then return true end
  redis.call('UNLINK', RANKED, HELD, LEASED, CANCELLING)
  return false
end
