-- Gives 0 when the server is out of memory, and no done job is left to forget for room.

local id, payload, delay, max_attempts, keep = unpack(ARGV)

if redis.call('HEXISTS', JOBS, 'j' .. id) == 1 or find_done(id) then
  -- WAIT covers only a connection's own writes, so a repeated push makes one, also on a full server.
  redis.call('DEL', CLOCK)
  save_clock()
  drop_unused_clock()
  return 2
end

local job = {
  id = id, state = 'waiting', attempts = 0, max_attempts = tonumber(max_attempts), losses = 0,
  keep = tonumber(keep), ready_at = now + delay, progress = '0',
}
local stored = redis.pcall('HSET', JOBS, 'j' .. id, encode(job), 'p' .. id, payload)
if type(stored) ~= 'table' then
  enqueue(job)
  return 1
end
if not stored.err:find('OOM', 1, true) then return stored end

local oldest = redis.call('ZRANGE', KEPT, '0', BATCH - 1)
if #oldest == 0 then return 0 end
drop_done(oldest)
return { ok = 'again' }
