load_state()
redis.call('UNLINK', HOLDER, SHARES, ENDS)
if not value then return 0 end

redis.call('DEL', LOCK)
load = 0
wake_next()
return 1
