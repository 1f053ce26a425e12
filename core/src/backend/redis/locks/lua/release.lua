-- Ends the hold that was granted with this record. Without one, it ends a detached hold of the owner.

local undated, owner = ARGV[1], ARGV[2]

load_state()
local hold = find(undated:sub(1, ID_BYTES), undated == '' and owner or '')
if hold then
  remove(hold)
elseif not value then
  redis.call('UNLINK', HOLDER, SHARES, ENDS)
else
  -- This removes nothing. It is a write, so that a demoted master fails instead of saying "not held".
  dequeue('')
end
wake_next()
return hold and 1 or 0
