survey()
local hold = find(ARGV[1], ARGV[2])
if hold then
  remove(hold)
elseif not value then
  redis.call('UNLINK', HOLDER, SHARES, ENDS)
else
  -- A removal of nothing, which a server that has become a replica refuses.
  leave('')
end
call_next()
return hold and 1 or 0
