-- Gives a key's backlog, and adds the amount to it if it is within the tolerance.
-- Lua's numbers are doubles, so each time is a pair: microseconds, and the picoseconds beyond them.

local MILLION = 1000000
local amount, amount_picos = tonumber(ARGV[1]), tonumber(ARGV[2])
local tolerance, tolerance_picos = tonumber(ARGV[3]), tonumber(ARGV[4])

local time = redis.call('TIME')
local now = time[1] * MILLION + time[2]

local backlog, picos = 0, 0
local stored = redis.call('GET', KEYS[1])
if stored then
  local arrival, arrival_picos = struct.unpack('<dI4', stored)
  if arrival >= now then backlog, picos = arrival - now, arrival_picos end
end

local is_within = backlog < tolerance or backlog == tolerance and picos <= tolerance_picos
if is_within and amount + amount_picos > 0 then
  local sum = picos + amount_picos
  local arrival = now + backlog + amount + math.floor(sum / MILLION)
  local expiry = string.format('%.0f', math.floor(arrival / 1000) + 1)
  redis.call('SET', KEYS[1], struct.pack('<dI4', arrival, sum % MILLION), 'PXAT', expiry)
end
return { backlog, picos }
