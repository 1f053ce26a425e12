if not reap_expired() then return { ok = 'again' } end

local job = find(ARGV[1])
if job then
  local state = job.state
  if state == 'waiting' then state = job.ready_at > now and 'delayed' or 'ready' end
  return { state, job.attempts, job.progress, job.message or false, false, job.error or false }
end

job = find_done(ARGV[1])
return job and { 'done', job.attempts, '1', job.message or false, job.result or false, false }
