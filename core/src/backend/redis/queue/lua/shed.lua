-- Forgets the done jobs that would have been forgotten first, and gives their number.

local ids = redis.call('ZRANGE', KEPT, '0', BATCH - 1)
if #ids > 0 then drop_done(ids) end
return #ids
