-- How a delivery goes on and how it ends, for the scripts that may meet a running job.

local function is_delivered(job, token)
  return job and job.state == 'running' and job.token == token and job.ends_at > now
end

local function extend_lease(job, lease)
  job.ends_at = math.min(now + lease, job.stalls_at)
  redis.call('ZADD', RUNNING, job.ends_at, job.id)
  save(job)
end

local function fail(job, reason)
  job.state, job.error = 'failed', reason
  redis.call('ZADD', FAILED, now, job.id)
  save_clock()
  save(job)
  notify_end(job)
end

local function put_back(job, ready_at)
  job.state, job.ready_at = 'waiting', ready_at
  save(job)
  enqueue(job)
end

local function retry(job, ready_at, reason)
  if job.max_attempts > 0 and job.attempts >= job.max_attempts then return fail(job, reason) end
  job.error = reason
  put_back(job, ready_at)
end

local function lose(job, reason)
  job.losses = job.losses + 1
  local delay = LOSS_DELAYS[math.min(job.losses, #LOSS_DELAYS)]
  -- The job was at the head when it was taken, so its old time puts it first again.
  retry(job, delay == 0 and job.ready_at or now + delay, reason)
end

-- Ends a batch of the deliveries whose time has passed. False when there may be more: the script
-- then answers 'again'.
local function reap_expired()
  local expired = redis.call('ZRANGEBYSCORE', RUNNING, '-inf', now, 'LIMIT', '0', BATCH)
  for _, id in ipairs(expired) do
    redis.call('ZREM', RUNNING, id)
    local job = find(id)
    if job then
      job.token = false
      lose(job, job.ends_at == job.stalls_at and WORKER_STALLED or WORKER_DIED)
    end
    -- Scores stay distinct, which the pages of failed jobs rely on.
    now = now + 1
  end
  return #expired < BATCH
end
