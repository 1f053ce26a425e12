if not reap_expired() then return AGAIN end

-- An ACL may forbid INFO.
local memory = redis.pcall('INFO', 'memory')
local max_memory = type(memory) == 'string' and tonumber(memory:match('\nmaxmemory:(%d+)')) or 0

-- The times go as text: their sums can outgrow an integer reply.
return {
  counts(), paused, bytes_in_use(), max_memory, size_limit,
  { pushed, started, done, retried, failures, string.format('%.0f', wait_time), string.format('%.0f', run_time) },
}
