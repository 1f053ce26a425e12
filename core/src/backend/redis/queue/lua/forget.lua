local id = ARGV[1]

if not reap_expired() then return { ok = 'again' } end

local job = find(id)
if job then
  if job.state == 'running' then return 0 end
  redis.call('ZREM', job.state == 'failed' and FAILED or WAITING, id)
  drop(job)
  notify_end(job)
elseif find_done(id) then
  drop_done({ id })
  update_done_expiry()
else
  return 0
end
return 1
