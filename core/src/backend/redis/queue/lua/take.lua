-- Gives a job. Or else the time until one may be ready, and how long the worker may go without a look.
-- A worker that is waiting passes its channel.

local token, lease, ttl, worker, channel = unpack(ARGV)

if not reap_expired() then return AGAIN end

-- Each done job was taken once, so this forgets them faster than they come.
drop_expired()

-- The id of the job to take, its ready time, and its lane if it is extended. Or else false, and the
-- earliest ready time.
local function next_to_run()
  local id, time = at_rank(WAITING, '0')
  local is_ready, soonest = id and time <= now, time or math.huge
  if not has_extended then return is_ready and id, soonest end
  for lane, ready_at, other in next_lane do
    if is_ready and (lane > PLAIN_LANE or lane == PLAIN_LANE and ready_at >= time) then break end
    if ready_at <= now then return other, ready_at, lane end
    soonest = math.min(soonest, ready_at)
  end
  return is_ready and id, is_ready and time or soonest
end

-- Gives the time for which a follower may sleep, or 0 to the leader.
local function start_idling()
  if channel == leader and redis.call('PTTL', LEADER) > LEADER_LIFE / 2 then return 0 end
  redis.call('ZREM', FOLLOWERS, channel)
  if not leader or channel == leader or not has_subscriber(leader) then
    redis.call('SET', LEADER, channel, 'PX', LEADER_LIFE)
    return 0
  end
  local gone = redis.call('ZRANGEBYSCORE', FOLLOWERS, '-inf', now - 2 * LONGEST_NAP, 'LIMIT', '0', BATCH)
  if #gone > 0 then redis.call('ZREM', FOLLOWERS, unpack(gone)) end
  redis.call('ZADD', FOLLOWERS, now, channel)
  redis.call('PEXPIRE', FOLLOWERS, 2 * LONGEST_NAP / 1000)
  return math.min(redis.call('ZCARD', FOLLOWERS) * NAP_PER_FOLLOWER, LONGEST_NAP)
end

local id, ready_at, lane = false, math.huge
if paused == 0 then id, ready_at, lane = next_to_run() end
if not id then
  local soonest = ready_at
  for _, leases in ipairs(has_extended and { RUNNING, LEASED, CANCELLING } or { RUNNING }) do
    soonest = math.min(soonest, select(2, at_rank(leases, '0')) or math.huge)
  end
  return { soonest < math.huge and math.max(soonest - now, 0), channel and start_idling() or 0 }
end

redis.call('ZREM', lane and RANKED or WAITING, lane and ranked(lane, ready_at, id) or id)
local record, payload = unpack(redis.call('HMGET', JOBS, 'j' .. id, 'p' .. id))
if not (record and payload) then
  return { err = 'ERR a job of the queue has been deleted or evicted: set maxmemory-policy to noeviction' }
end

local job = decode(id, record)
started, wait_time, has_changed = started + 1, wait_time + now - job.ready_at, true
job.state, job.token, job.stalls_at, job.started_at, job.worker = 'running', token, now + ttl, now, worker
job.attempts, job.progress, job.message = job.attempts + 1, '0', false
extend_lease(job, lease)

-- A leader that leaves wakes its successor, who does for the next job too.
local was_leader = channel and channel == leader
if channel then stop_idling(channel) end
if not was_leader and (leader or channel) and next_to_run() then wake_worker() end
return { id, payload, job.attempts, job.backoff or '' }
