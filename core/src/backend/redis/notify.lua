local function has_subscriber(channel)
  return redis.pcall('PUBSUB', 'NUMSUB', channel)[2] ~= 0
end

-- Publishes if the channel has a subscriber, and tells whether it has: a Cluster would send even an
-- unwanted message to every node. Sleepers also poll, so a refusal here must not fail the caller.
local function notify(channel)
  return has_subscriber(channel) and redis.pcall('PUBLISH', channel, '') and true
end
