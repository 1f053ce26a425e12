-- A record that is still the caller's draft has had no waiter, since a waiter dates it.
do
  local lock, holder, draft, owner = KEYS[1], KEYS[2], ARGV[3], ARGV[4]
  local found = redis.call('MGET', lock, holder)
  if found[2] == draft and found[1] == owner then
    redis.call('DEL', lock, holder)
    return 1
  end
end
