-- Gives a job, or the time until one may be ready, or nothing.

local token, lease, ttl = unpack(ARGV)

if not reap_expired() then return { ok = 'again' } end

-- Each done job was taken once, so this forgets them faster than they come.
local forgotten = redis.call('ZRANGEBYSCORE', KEPT, '-inf', now, 'LIMIT', '0', BATCH)
if #forgotten > 0 then drop_done(forgotten) end

local id, ready_at = at_rank(WAITING, '0')
if not id or ready_at > now then
  local _, ends_at = at_rank(RUNNING, '0')
  local soonest = math.min(ready_at or math.huge, ends_at or math.huge)
  return soonest < math.huge and math.max(soonest - now, 0)
end

redis.call('ZREM', WAITING, id)
local record, payload = unpack(redis.call('HMGET', JOBS, 'j' .. id, 'p' .. id))
if not (record and payload) then
  return { err = 'ERR a job of the queue has been deleted or evicted: set maxmemory-policy to noeviction' }
end

local job = decode(id, record)
job.state, job.token, job.stalls_at = 'running', token, now + ttl
job.attempts, job.progress, job.message = job.attempts + 1, '0', false
extend_lease(job, lease)
return { id, payload, job.attempts }
