-- How a delivery goes on and how it ends, for the scripts that may meet a running job.
--
-- The head of a group that is cancelled while it runs is 'cancelling': it has failed, but its lease
-- goes on, and holds back the group until the worker lets go.

local function leases_of(job)
  return job.state == 'cancelling' and CANCELLING or job.is_extended and LEASED or RUNNING
end

local function is_leased(job, token)
  return job and job.token == token and (job.state == 'running' or job.state == 'cancelling')
    and job.ends_at > now
end

local function extend_lease(job, lease)
  job.ends_at = math.min(now + lease, job.stalls_at)
  redis.call('ZADD', leases_of(job), job.ends_at, job.id)
  save(job)
end

local function end_delivery(job)
  redis.call('ZREM', leases_of(job), job.id)
  run_time, has_changed = run_time + math.max(now - (job.started_at or now), 0), true
  job.started_at, job.worker = nil, nil
end

local function notify_end(job)
  notify(DONE .. ':' .. job.id)
end

local function enter_failed(job, state, reason, trace)
  job.state, job.error, job.trace = state, reason, trace
  failures, has_changed = failures + 1, true
  redis.call('ZADD', FAILED, now, job.id)
  has_used_time = true
  save(job)
  notify_end(job)
end

local function fail(job, reason, trace)
  enter_failed(job, 'failed', reason, trace)
  advance_group(job)
end

local function retry(job, ready_at, reason, trace)
  if job.max_attempts > 0 and job.attempts >= job.max_attempts then return fail(job, reason, trace) end
  job.error, job.trace, retried = reason, trace, retried + 1
  put_back(job, ready_at)
end

local function lose(job, reason)
  job.losses = job.losses + 1
  local delay = LOSS_DELAYS[math.min(job.losses, #LOSS_DELAYS)]
  -- The job was first in its lane when it was taken, so its old time puts it first again.
  retry(job, delay == 0 and job.ready_at or now + delay, reason)
end

local function finish_cancelling(job)
  job.state = 'failed'
  save(job)
  advance_group(job)
end

local function settle_in(leases)
  local expired = redis.call('ZRANGEBYSCORE', leases, '-inf', now, 'LIMIT', '0', BATCH)
  for _, id in ipairs(expired) do
    local job = find(id)
    if job then
      end_delivery(job)
      job.token = false
      if job.state == 'cancelling' then
        finish_cancelling(job)
      else
        lose(job, job.ends_at == job.stalls_at and WORKER_STALLED or WORKER_DIED)
      end
    else
      redis.call('ZREM', leases, id)
    end
    -- So that the jobs keep their order wherever they go.
    now = now + 1
  end
  return #expired < BATCH
end

local has_extended

-- Ends a batch of the deliveries whose time has passed. False when there may be more: the script
-- then answers AGAIN.
local function reap_expired()
  has_extended = check_extended()
  return settle_in(RUNNING) and (not has_extended or settle_in(LEASED) and settle_in(CANCELLING))
end
