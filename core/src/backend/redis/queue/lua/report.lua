-- What the scripts that only look have in common.

local function counts()
  local ready = redis.call('ZCOUNT', WAITING, '-inf', now)
  local oldest = select(2, at_rank(WAITING, '0')) or math.huge
  local waiting, running = redis.call('ZCARD', WAITING), redis.call('ZCARD', RUNNING)
  if has_extended then
    for lane, ready_at in next_lane do
      ready = ready + redis.call('ZLEXCOUNT', RANKED, '[' .. string.char(lane), '(' .. ranked(lane, now + 1, ''))
      oldest = math.min(oldest, ready_at)
    end
    waiting = waiting + redis.call('ZCARD', RANKED) + redis.call('ZCARD', HELD)
    running = running + redis.call('ZCARD', LEASED)
  end
  return { ready, waiting - ready, running, redis.call('ZCARD', FAILED), ready > 0 and oldest }
end

local function status_of(job)
  local state = ({ held = 'delayed', cancelling = 'failed' })[job.state] or job.state
  if state == 'waiting' then state = job.ready_at > now and 'delayed' or 'ready' end
  return {
    state, job.attempts, job.progress, job.message or false, job.result or false, job.error or false,
    job.trace or false,
  }
end
