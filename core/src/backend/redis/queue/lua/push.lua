local id, payload, delay, max_attempts, keep = unpack(ARGV)

if redis.call('HEXISTS', JOBS, 'j' .. id) == 1 or find_done(id) then return 0 end

local job = {
  id = id, state = 'waiting', attempts = 0, max_attempts = tonumber(max_attempts), losses = 0,
  keep = tonumber(keep), ready_at = now + delay, progress = '0',
}
redis.call('HSET', JOBS, 'j' .. id, encode(job), 'p' .. id, payload)
line_up(job)
return 1
