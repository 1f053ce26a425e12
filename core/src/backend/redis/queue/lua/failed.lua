-- A page of the jobs that failed after a time. Each comes with its own time.

local after, limit = ARGV[1], math.min(ARGV[2], BATCH)
local PAGE_BYTES = 1048576

if not reap_expired() then return { ok = 'again' } end

local found = redis.call('ZRANGEBYSCORE', FAILED, '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', '0', limit)
local page, bytes = {}, 0
for i = 1, #found, 2 do
  local job = find(found[i])
  if job then
    local payload = redis.call('HGET', JOBS, 'p' .. job.id)
    page[#page + 1] = { tonumber(found[i + 1]), job.id, payload, job.error }
    bytes = bytes + #payload + #(job.error or '')
    if bytes >= PAGE_BYTES then break end
  end
end
return page
