-- The bytes in use. Release 0.1 does not count what it pushes and finishes, which shows as a wrong
-- number of jobs in the totals. The bytes are then measured, on a sample if there are many jobs.

local function measure(sets, size_of)
  local size, is_exact = 0, true
  for key, id_in in pairs(sets) do
    local sample, all, sum = redis.call('ZRANGE', key, '0', BATCH - 1), redis.call('ZCARD', key), 0
    for _, member in ipairs(sample) do
      local id = id_in(member)
      sum = sum + overhead(id) + size_of(id)
    end
    size = size + math.floor(sum * all / math.max(#sample, 1))
    is_exact = is_exact and all == #sample
  end
  return size, is_exact
end

-- The count and the bytes for the totals, and the best guess of the bytes. An exact measure replaces
-- the totals, which is a write.
local function usage(sets, counted, counted_bytes, size_of)
  local count = 0
  for key in pairs(sets) do count = count + redis.call('ZCARD', key) end
  if count == counted then return counted, counted_bytes, counted_bytes end
  local size, is_exact = measure(sets, size_of)
  if not is_exact then return counted, counted_bytes, size end
  redis.call('DEL', TOTALS)
  has_changed = true
  return count, size, size
end

local function bytes_in_use()
  local function itself(member) return member end
  local sets = {
    [WAITING] = itself, [RUNNING] = itself, [FAILED] = itself, [LEASED] = itself, [HELD] = id_in_held,
    [RANKED] = function(member) return member:sub(10) end,
  }
  local by_jobs, by_kept
  jobs, bytes, by_jobs = usage(sets, jobs, bytes, function(id)
    return redis.call('HSTRLEN', JOBS, 'j' .. id) + redis.call('HSTRLEN', JOBS, 'p' .. id)
  end)
  kept, kept_bytes, by_kept = usage({ [KEPT] = itself }, kept, kept_bytes, function(id)
    return redis.call('HSTRLEN', DONE, id)
  end)
  kept_until = select(2, at_rank(KEPT, '-1')) or 0
  return by_jobs + by_kept
end
