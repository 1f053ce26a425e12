-- Integers stay text here, since Lua's numbers would round them. The server does the adding.

local KEY = KEYS[1]
local initial, operation, operand, expected = unpack(ARGV)

if operation == 'destroy' then
  if redis.call('DEL', KEY) == 1 then notify(KEY) end
  return 0
end

local old = redis.call('HGET', KEY, 'value')
if not old then
  old = initial
  redis.call('HSET', KEY, 'value', old)
end

-- The count shows a sleeper a change that was undone before it could look.
local function changed()
  if notify(KEY) then redis.call('HINCRBY', KEY, 'changes', '1') end
end

-- Gives the new value, or nothing on overflow.
if operation == 'add' then
  if operand == '0' then return old end
  local sum = redis.pcall('HINCRBY', KEY, 'value', operand)
  if type(sum) == 'table' then return not sum.err:find('overflow', 1, true) and sum end
  changed()
  return redis.call('HGET', KEY, 'value')
end

-- Gives the old value.
if operand ~= old and (expected or old) == old then
  redis.call('HSET', KEY, 'value', operand)
  changed()
end
return old
