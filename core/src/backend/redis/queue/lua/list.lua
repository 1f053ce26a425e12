-- A page of the jobs in one state. A cursor is a lane, a time and an id, as in RANKED; or HELD_MARK and
-- a member of HELD. For running jobs the caller passes the ids, which are the cursors.

local state, limit, cursor = ARGV[1], math.min(ARGV[2], BATCH), ARGV[3]
local PAGE_BYTES, HELD_MARK = 1048576, '\255'

if not reap_expired() then return AGAIN end

local page, page_bytes = {}, 0

local function has_room()
  return #page < limit and page_bytes < PAGE_BYTES
end

local function show(own_cursor, id)
  local job = find(id) or find_done(id)
  local status = job and status_of(job)
  if not status or status[1] ~= state then return end
  local payload = redis.call('HGET', JOBS, 'p' .. id)
  page[#page + 1] = {
    own_cursor, id, status, payload, job.priority or 0, job.group or false, job.pushed_at or false,
    state ~= 'failed' and job.ready_at or false, job.worker or false,
    job.max_attempts or 0, job.keep or job.kept_until - now, job.backoff or '',
  }
  page_bytes = page_bytes + #(payload or job.result or '') + (job.length or #(job.message or ''))
end

if state == 'running' then
  for i = 3, #ARGV do
    if has_room() then show(ARGV[i], ARGV[i]) end
  end
  return page
end

-- By bytes, as Redis sorts. Lua's own `<` follows the server's locale.
local function sorts_before(one, other)
  for i = 1, math.min(#one, #other) do
    if one:byte(i) ~= other:byte(i) then return one:byte(i) < other:byte(i) end
  end
  return #one < #other
end

-- A source is a lane of RANKED, or a set scored by time. This moves it to its next job after a time
-- and an id, or sets `id` to nil.
local function seek(source, time, id)
  if not source.key then
    local lane
    lane, source.time, source.id = first_ranked('(' .. ranked(source.lane, time, id))
    if lane ~= source.lane then source.id = nil end
    return
  end
  local low = redis.call('ZCOUNT', source.key, '-inf', string.format('(%.0f', time))
  local high = redis.call('ZCOUNT', source.key, '-inf', time)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if sorts_before(id, (at_rank(source.key, middle))) then high = middle else low = middle + 1 end
  end
  source.id, source.time = at_rank(source.key, low)
end

local function comes_first(one, other)
  if state == 'ready' and one.lane ~= other.lane then return one.lane < other.lane end
  if one.time ~= other.time then return one.time < other.time end
  return sorts_before(one.id, other.id)
end

local function merge_by_time()
  local sources = { { lane = PLAIN_LANE, key = ({ done = KEPT, failed = FAILED })[state] or WAITING } }
  if state == 'ready' or state == 'delayed' then
    for lane in next_lane do sources[#sources + 1] = { lane = lane } end
  end
  local lane, time, id = 0, 0, cursor:sub(10)
  if cursor ~= '' then lane, time = struct.unpack('>BI8', cursor) end
  if (state == 'delayed' or state == 'done') and time <= now then time, id = now + 1, '' end
  for _, source in ipairs(sources) do
    if state ~= 'ready' or source.lane == lane then
      seek(source, time, id)
    elseif source.lane > lane then
      seek(source, 0, '')
    end
  end
  while has_room() do
    local first
    for _, source in ipairs(sources) do
      local is_due = source.id and (state ~= 'ready' or source.time <= now)
      if is_due and (not first or comes_first(source, first)) then first = source end
    end
    if not first then return end
    show(ranked(first.lane, first.time, first.id), first.id)
    seek(first, first.time, first.id)
  end
end

local is_among_held = cursor:sub(1, 1) == HELD_MARK
if not is_among_held then merge_by_time() end
if state == 'delayed' and has_room() then
  local from = is_among_held and '(' .. cursor:sub(2) or '-'
  for _, member in ipairs(redis.call('ZRANGE', HELD, from, '+', 'BYLEX', 'LIMIT', '0', limit - #page)) do
    if has_room() then show(HELD_MARK .. member, id_in_held(member)) end
  end
end
return page
