-- Gives the next cursor and a page of live waiters, each with the microseconds that it has waited.

local cursor, found = unpack(redis.call('HSCAN', WAITERS, ARGV[1], 'COUNT', BATCH))
local page = {}
for i = 1, #found, 2 do
  if live_entry(found[i]) then
    -- The ticket of a waiter that goes first is no time.
    local ticket = tonumber(redis.call('ZSCORE', WAIT_QUEUE, found[i])) or 0
    page[#page + 1] = { found[i], ticket > 0 and math.max(micros - ticket, 0) }
  end
end
return { cursor, page }
