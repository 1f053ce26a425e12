-- Gives the next cursor and a page of live waiters.

local cursor, found = unpack(redis.call('HSCAN', WAITERS, ARGV[1], 'COUNT', BATCH))
local page = {}
for i = 1, #found, 2 do
  if live_entry(found[i]) then page[#page + 1] = found[i] end
end
return { cursor, page }
