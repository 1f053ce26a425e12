-- `text` is the result or the reason.

local id, token, kind, delay, text = unpack(ARGV)

local job = find(id)
-- A worker that missed the reply may give the same answer again.
local receipt = kind .. token
if not is_delivered(job, token) then
  job = job or find_done(id)
  return job and job.token == receipt and 1 or 0
end
job.token = receipt

local function finish()
  local function record(result)
    return cmsgpack.pack(now + job.keep, job.attempts, receipt, job.message, result)
  end
  local is_kept = job.keep > 0
  local is_refused = is_kept and type(redis.pcall('HSET', DONE, id, record(text))) == 'table'
  redis.call('ZREM', RUNNING, id)
  if is_refused then
    -- Out of memory: the result may still have the room that the payload leaves.
    local fits = #text <= redis.call('HSTRLEN', JOBS, 'p' .. id)
    redis.call('HSET', DONE, id, record(fits and text))
  end
  drop(job)
  if is_kept then
    redis.call('ZADD', KEPT, now + job.keep, id)
    update_done_expiry()
  end
  notify_end(job)
end

if kind == 'done' then
  finish()
  return 1
end

redis.call('ZREM', RUNNING, id)
if kind == 'retry' then
  retry(job, now + delay, text)
elseif kind == 'release' then
  job.attempts = job.attempts - 1
  put_back(job, now + delay)
elseif kind == 'fail' then
  fail(job, text)
else
  lose(job, text)
end
return 1
