load_state()
local hold = find(ARGV[1], ARGV[2])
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
