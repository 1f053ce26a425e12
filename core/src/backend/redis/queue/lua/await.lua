-- Has the job's end announced. Most jobs are not awaited, and a Cluster sends each message to every node.

local job = find(ARGV[1])
if job and not job.is_awaited then
  job.is_awaited = true
  redis.call('HDEL', JOBS, 'j' .. job.id)
  save(job)
end
return 1
