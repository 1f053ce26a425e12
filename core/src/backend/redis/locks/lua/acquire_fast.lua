-- An exclusive hold that expires, on a name that nobody holds or awaits, needs no clock: its record
-- is stored undated, as it came. `first_ttl` is its first expiry, and empty for other holds.
do
  local lock, holder, wait_queue, undated, owner, first_ttl = KEYS[1], KEYS[2], KEYS[5], ARGV[1], ARGV[2], ARGV[3]
  if first_ttl ~= '' and redis.call('EXISTS', lock, wait_queue) == 0 then
    redis.call('SET', lock, owner, 'PX', first_ttl)
    redis.call('SET', holder, undated, 'PX', first_ttl)
    return 1
  end
end
