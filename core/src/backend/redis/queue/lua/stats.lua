if not reap_expired() then return AGAIN end

-- An ACL may forbid INFO.
local memory = redis.pcall('INFO', 'memory')
local max_memory = type(memory) == 'string' and tonumber(memory:match('\nmaxmemory:(%d+)')) or 0

return {
  counts(), paused, bytes_in_use(), max_memory,
  { pushed, started, done, retried, failures, wait_time, run_time },
}
