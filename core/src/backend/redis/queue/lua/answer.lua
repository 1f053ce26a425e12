-- `text` is the result or the reason. Gives 1 for an answer that counts, -1 for a delivery that ended
-- without one, and 0 when the server no longer knows.

local id, token, kind, delay, text, trace = unpack(ARGV)

local job = find(id)
-- A worker that missed the reply may give the same answer again.
local receipt = kind .. token
if not is_leased(job, token) then
  job = job or find_done(id)
  return job and (job.token == receipt and 1 or job.token == token and -1) or 0
end

end_delivery(job)
if job.state == 'cancelling' then
  finish_cancelling(job)
  return -1
end
job.token = receipt

local function finish()
  done = done + 1
  advance_group(job)
  drop(job)
  if job.keep > 0 then
    local record = cmsgpack.pack(
      now + job.keep, job.attempts, receipt, job.message, text, job.pushed_at, job.priority, job.group)
    redis.call('HSET', DONE, id, record)
    redis.call('ZADD', KEPT, now + job.keep, id)
    kept, kept_bytes = kept + 1, kept_bytes + overhead(id) + #record
    update_done_expiry()
  end
  notify_end(job)
end

if kind == 'done' then
  finish()
elseif kind == 'retry' then
  retry(job, now + delay, text, trace)
elseif kind == 'release' then
  job.attempts = job.attempts - 1
  put_back(job, now + delay)
elseif kind == 'fail' then
  fail(job, text)
else
  lose(job, text)
end
return 1
