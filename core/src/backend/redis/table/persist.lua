-- Removes the expiry. PERSIST alone does not tell an absent key from one that had none.

redis.call('PERSIST', KEYS[1])
return redis.call('EXISTS', KEYS[1])
