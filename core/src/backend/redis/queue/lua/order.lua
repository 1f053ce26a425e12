-- Where jobs wait: plain ones in WAITING, extended ones in RANKED, and those behind the head of their
-- group in HELD. The last two are sorted by their members' bytes.
--
-- Each priority is a *lane*, from 0 for the highest. A lane is sorted by ready time, so a delayed job
-- becomes ready with no write.

local PLAIN_LANE = 100

local function ranked(lane, time, id)
  return struct.pack('>BI8', lane, time) .. id
end

local function ranked_member(job)
  return ranked(PLAIN_LANE - job.priority, job.ready_at, job.id)
end

-- The lane, ready time and id of the first job in RANKED from this bound on.
local function first_ranked(bound)
  local member = redis.call('ZRANGE', RANKED, bound, '+', 'BYLEX', 'LIMIT', '0', '1')[1]
  if not member then return nil end
  local lane, time = struct.unpack('>BI8', member)
  return lane, time, member:sub(10)
end

-- Iterates over the first job of each lane that has one.
local function next_lane(_, previous)
  return first_ranked(previous and '[' .. string.char(previous + 1) or '-')
end

local function group_prefix(group)
  return string.char(#group) .. group
end

local function held_member(job)
  return group_prefix(job.group) .. struct.pack('>I8', job.held_at) .. job.id
end

local function id_in_held(member)
  return member:sub(member:byte() + 10)
end

-- Only the first of a lane is news: whoever takes a job wakes a worker for the next.
local function enqueue(job)
  local member = job.is_extended and ranked_member(job)
  if member then
    redis.call('ZADD', RANKED, '0', member)
    extended, has_changed = 1, true
  else
    redis.call('ZADD', WAITING, job.ready_at, job.id)
  end
  has_used_time = true
  if not leader and redis.call('EXISTS', FOLLOWERS) == 0 then return end
  local first = member and select(3, first_ranked('[' .. member:sub(1, 1))) or at_rank(WAITING, '0')
  if first == job.id then wake_for(job.ready_at) end
end

local function put_back(job, ready_at)
  job.state, job.ready_at = 'waiting', ready_at
  save(job)
  enqueue(job)
end

-- For a head that is leaving its group, if it has one.
local function advance_group(head)
  if not head.group then return end
  local prefix = group_prefix(head.group)
  local member = redis.call('ZRANGE', HELD, '[' .. prefix, '(' .. prefix .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
  if not member then return redis.call('HDEL', JOBS, 'g' .. head.group) end
  redis.call('ZREM', HELD, member)
  local job = find(id_in_held(member))
  put_back(job, math.max(job.ready_at, now))
end

-- Takes a job that is waiting or held back out of the order, and out of its group.
local function withdraw(job)
  if job.state == 'held' then return redis.call('ZREM', HELD, held_member(job)) end
  if not job.is_extended then return redis.call('ZREM', WAITING, job.id) end
  redis.call('ZREM', RANKED, ranked_member(job))
  advance_group(job)
end
