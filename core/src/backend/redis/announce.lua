-- Wakes whoever listens, and tells whether anyone does. A Cluster would send even an unheard message
-- to every node. Sleepers also look on a timer, so a refusal here must not undo the caller's success.
local function announce(channel)
  local is_heard = redis.pcall('PUBSUB', 'NUMSUB', channel)[2] ~= 0
  if is_heard then redis.pcall('PUBLISH', channel, '') end
  return is_heard
end
