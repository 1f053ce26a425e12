local id = ARGV[1]

if not reap_expired() then return AGAIN end

local job = find(id)
if job then
  if job.state == 'running' or job.state == 'cancelling' then return 0 end
  if job.state == 'failed' then redis.call('ZREM', FAILED, id) else withdraw(job) end
  drop(job)
  notify_end(job)
elseif find_done(id) then
  drop_done({ id })
  update_done_expiry()
else
  return 0
end
return 1
