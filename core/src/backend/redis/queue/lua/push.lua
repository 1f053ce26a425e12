-- Adds the jobs whose ids are new, all or none. Gives their number, or why there is no room.

local delay, max_attempts, keep, backoff, priority, group, limit = unpack(ARGV, 1, 7)
local FIRST_ID = 8
-- Jobs in one command. Lua's stack takes 8,000 values.
local CHUNK = 1000
delay, limit = tonumber(delay), tonumber(limit)

-- Stands for each job in turn.
local job = {
  state = 'waiting', attempts = 0, max_attempts = tonumber(max_attempts), losses = 0,
  keep = tonumber(keep), progress = '0', backoff = backoff ~= '' and backoff or nil, pushed_at = now,
  id = '', ready_at = 0,
}
if priority ~= '0' or group ~= '' then
  job.is_extended, job.priority, job.group = true, tonumber(priority), group ~= '' and group or nil
  check_extended()
end
local is_held = job.group and redis.call('HEXISTS', JOBS, 'g' .. group) == 1

-- The records of jobs that are not held back differ only in their ready time, the sixth value.
local before_time, after_time
local function encode_another()
  if not before_time then
    local record = encode(job)
    local at = cmsgpack.unpack_limit(record, 5)
    before_time, after_time = record:sub(1, at), record:sub(at + #cmsgpack.pack(job.ready_at) + 1)
  end
  return before_time .. cmsgpack.pack(job.ready_at) .. after_time
end

-- Nothing is written until all is known to fit. A chunk has the arguments for JOBS and a sorted set.
local chunks, expired, count, size, first = {}, {}, 0, 0, nil
for from = FIRST_ID, #ARGV, 2 * CHUNK do
  -- Sized for one job, which most pushes have.
  local ids, fields, stored, members, s, m = { '' }, { '' }, { '', '', '', '' }, {}, 0, 0
  for i = 1, math.min(CHUNK, (#ARGV - from + 1) / 2) do
    ids[i] = ARGV[from + 2 * i - 2]
    fields[i] = 'j' .. ids[i]
  end
  local known, finished = redis.call('HMGET', JOBS, unpack(fields)), redis.call('HMGET', DONE, unpack(ids))
  for i, id in ipairs(ids) do
    if not known[i] and not (finished[i] and find_done(id)) then
      if finished[i] then expired[#expired + 1] = id end
      job.id, job.ready_at = id, now + count + delay
      if is_held then job.state, job.held_at = 'held', now + count end
      local record = (is_held or not first) and encode(job) or encode_another()
      local payload = ARGV[from + 2 * i - 1]
      stored[s + 1], stored[s + 2], stored[s + 3], stored[s + 4], s = fields[i], record, 'p' .. id, payload, s + 4
      if is_held then
        members[m + 1], members[m + 2], m = '0', held_member(job), m + 2
      elseif not first then
        first = { id = id, ready_at = job.ready_at, is_extended = job.is_extended, priority = job.priority }
        is_held = job.group
      elseif job.is_extended then
        members[m + 1], members[m + 2], m = '0', ranked_member(job), m + 2
      else
        members[m + 1], members[m + 2], m = job.ready_at, id, m + 2
      end
      count, size = count + 1, size + overhead(id) + #record + #payload
    end
  end
  if s > 0 then chunks[#chunks + 1] = { stored, members } end
end

if count == 0 then
  -- WAIT covers only a connection's own writes, so a repeated push makes one, also on a full server.
  redis.call('DEL', CLOCK)
  redis.call('SET', CLOCK, now)
  drop_unused_clock()
  return 0
end

if limit > 0 and bytes + kept_bytes + size > limit then
  if size > limit then return TOO_LARGE end
  if drop_expired() then return AGAIN end
  local used = bytes_in_use()
  if has_changed then return AGAIN end
  if used + size > limit then return AT_LIMIT end
end

local outcome = redis.pcall('HSET', JOBS, unpack(chunks[1][1]))
if type(outcome) == 'table' then
  if not outcome.err:find('OOM', 1, true) then return outcome end
  return drop_expired() and AGAIN or OUT_OF_MEMORY
end
local others_in = job.group and HELD or job.is_extended and RANKED or WAITING
for i, chunk in ipairs(chunks) do
  if i > 1 then redis.call('HSET', JOBS, unpack(chunk[1])) end
  if #chunk[2] > 0 then redis.call('ZADD', others_in, unpack(chunk[2])) end
end
for _, id in ipairs(expired) do drop_done({ id }) end
if job.is_extended then redis.call('HINCRBY', JOBS, 'extended', count) end
if job.group and first then redis.call('HSET', JOBS, 'g' .. group, '') end

pushed, jobs, bytes, size_limit, has_changed = pushed + count, jobs + count, bytes + size, limit, true
now = now + count - 1
if first then enqueue(first) end
has_used_time = true
return count
