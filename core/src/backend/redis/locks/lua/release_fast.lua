-- A waiter dates the holder's record. So one that is still undated has nobody to wake.
do
  local lock, holder, undated, owner = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
  local found = redis.call('MGET', lock, holder)
  if found[2] == undated and found[1] == owner then
    redis.call('DEL', lock, holder)
    return 1
  end
end
