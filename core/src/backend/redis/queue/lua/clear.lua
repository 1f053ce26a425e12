if not reap_expired() then return { ok = 'again' } end

local unfinished = redis.call('ZCARD', WAITING) + redis.call('ZCARD', RUNNING)
-- UNLINK frees large keys on another thread of the server.
if redis.call('UNLINK', unpack(KEYS)) > 0 then notify(DONE) end
return unfinished
