-- Gives 1, or what wait_or_leave() gives.

local id, owner, weight, limit, lease, ttl, process, waiter, will_wait, ticket = unpack(ARGV)
weight = tonumber(weight)

local is_in_use = redis.call('EXISTS', LOCK, LINE) > 0
if is_in_use then
  survey()
  if not value and redis.call('EXISTS', LOCK) == 1 then
    return { err = 'WRONGTYPE the key of the lock holds something else: choose another lock_prefix' }
  end
  local promised = call_ahead_of(ticket)
  if is_behind then return { ok = 'again' } end
  limit = tonumber(limit)
  if not promised or promised + weight > limit then
    return wait_or_leave(waiter, will_wait, ticket, weight, limit)
  end
end

read_clock()
add({
  id = id, owner = owner, weight = weight, lease = tonumber(lease),
  since = now, expiry = expiry_after(ttl), process = process, fence = false,
})
if is_in_use then
  leave(waiter)
  call_next()
end
return 1
