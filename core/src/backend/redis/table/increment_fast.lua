-- An integer that is added to an integer. It comes first, because each run pays for the functions that
-- it defines. Lua's numbers are doubles, so it adds in halves.

local stored = redis.call('GET', KEYS[1])
if stored and #stored == 10 and not ARGV[3] then
  -- The version 1 and the tag 3, read together.
  local INT_VALUE, HALF = 0x0301, 2 ^ 32
  local kind, low, high, by_kind, by_low, by_high = struct.unpack('<I2I4i4I2I4i4', stored .. ARGV[1])
  low, high = low + by_low, high + by_high
  if low >= HALF then low, high = low - HALF, high + 1 end
  if kind == INT_VALUE and by_kind == INT_VALUE and high >= -HALF / 2 and high < HALF / 2 then
    local sum = struct.pack('<I2I4i4', INT_VALUE, low, high)
    redis.call('SET', KEYS[1], sum, 'KEEPTTL')
    return sum
  end
end

