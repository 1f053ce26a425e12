if not reap_expired() then return { ok = 'again' } end

local ready = redis.call('ZCOUNT', WAITING, '-inf', now)
local _, oldest = at_rank(WAITING, '0')
return {
  ready,
  redis.call('ZCARD', WAITING) - ready,
  redis.call('ZCARD', RUNNING),
  redis.call('ZCARD', FAILED),
  ready > 0 and oldest,
}
