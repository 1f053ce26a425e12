local function is_heard(channel)
  return redis.pcall('PUBSUB', 'NUMSUB', channel)[2] ~= 0
end

-- Wakes whoever listens, and tells whether anyone does. A Cluster would send even an unheard message
-- to every node. Sleepers also look on a timer, so a refusal here must not undo the caller's success.
local function announce(channel)
  return is_heard(channel) and redis.pcall('PUBLISH', channel, '') and true
end
