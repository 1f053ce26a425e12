-- An exclusive hold that expires, on a name that nobody holds or awaits, needs no clock: its draft
-- is stored as it came. `life` is its first expiry, and empty for other holds.
do
  local lock, holder, line, draft, owner, life = KEYS[1], KEYS[2], KEYS[5], ARGV[1], ARGV[2], ARGV[3]
  if life ~= '' and redis.call('EXISTS', lock, line) == 0 then
    redis.call('SET', lock, owner, 'PX', life)
    redis.call('SET', holder, draft, 'PX', life)
    return 1
  end
end
