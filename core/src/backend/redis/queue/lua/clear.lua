local keeps_pause = ARGV[1] == '1'

if not reap_expired() then return AGAIN end

local unfinished = 0
for _, key in ipairs({ WAITING, RUNNING, RANKED, HELD, LEASED }) do
  unfinished = unfinished + redis.call('ZCARD', key)
end
-- UNLINK frees large keys on another thread of the server. Idle workers go on waiting.
local removed = redis.call(
  'UNLINK', JOBS, WAITING, RUNNING, FAILED, DONE, KEPT, CLOCK, TOTALS, RANKED, HELD, LEASED, CANCELLING)
if removed > 0 then notify(DONE) end

pushed, started, done, retried, failures, wait_time, run_time = 0, 0, 0, 0, 0, 0, 0
jobs, bytes, kept, kept_bytes, kept_until = 0, 0, 0, 0, 0
has_changed, has_used_time = paused == 1 and keeps_pause, false
return unfinished
