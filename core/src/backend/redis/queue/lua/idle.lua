-- Idle workers, as leader and followers. Each listens on a channel of its own, which names it.
--
-- The leader watches the time: it looks every 100 ms, and when a job falls due or a lease ends. The
-- followers sleep until one of them is woken for a job. They also look now and then, in case the
-- leader or a woken worker has died or hangs.

-- The one that looked last is the likeliest to be alive.
local function wake_follower()
  for _ = 1, BATCH do
    local follower = redis.call('ZRANGE', FOLLOWERS, '-1', '-1')[1]
    if not follower then return false end
    redis.call('ZREM', FOLLOWERS, follower)
    if notify(follower) then return true end
  end
end

local function wake_worker()
  return wake_follower() or leader and notify(leader)
end

local function wake_for(ready_at)
  if ready_at <= now then return wake_worker() end
  if not leader then return wake_follower() end
  if ready_at - now < LEADER_NOTICE then return notify(leader) or wake_follower() end
end

-- False unless the worker was waiting to be woken.
local function stop_idling(worker)
  if worker ~= leader then return redis.call('ZREM', FOLLOWERS, worker) == 1 end
  redis.call('DEL', LEADER)
  leader = false
  wake_follower()
  return true
end
