-- Adds to a stored number, or to a field of a stored map, and gives the sum as an encoded value.
-- Gives nothing, and changes nothing, where the client must do the work or explain an error.
--
-- `amount` is an encoded number, and `ttl` the milliseconds of a new key, or 0. With `field`, an encoded
-- key, come the value for an absent key and the most bytes of a value. docs/formats/values.md has the bytes.

local amount, ttl, field, created, max_size = unpack(ARGV)
local by = amount:sub(2)

local VERSION, INT, FLOAT, PACKED_INT, STRING, LIST, MAP, SHORT_STRING = 1, 3, 4, 5, 6, 7, 8, 128
-- Lua's numbers are doubles, so a whole value is added in halves. A field must stay under EXACT.
local HALF, EXACT = 2 ^ 32, 2 ^ 51
-- Bounds the work of looking for a field.
local MOST_ITEMS = 2000

if not stored then
  if ttl == '0' then
    redis.call('SET', KEYS[1], created or amount)
  else
    redis.call('SET', KEYS[1], created or amount, 'PX', ttl)
  end
  return amount
end

local function halves(item)
  local low, high = struct.unpack('<I4i4', item, 2)
  return low, high
end

local function int_item(low, high)
  local carry = math.floor(low / HALF)
  low, high = low - carry * HALF, high + carry
  return high >= -HALF / 2 and high < HALF / 2 and struct.pack('<BI4i4', INT, low, high)
end

local function number(item)
  if item:byte() == FLOAT then return (struct.unpack('<d', item, 2)) end
  local low, high = halves(item)
  return high * HALF + low
end

local function plus_by(item)
  local tag = item:byte()
  if #item ~= 9 or (tag ~= INT and tag ~= FLOAT) then return nil end
  if tag == INT and by:byte() == INT then
    local low, high = halves(item)
    local by_low, by_high = halves(by)
    return int_item(low + by_low, high + by_high)
  end
  local sum = number(item) + number(by)
  return math.abs(sum) < math.huge and struct.pack('<Bd', FLOAT, sum)
end

local function varint(value)
  if value < 128 then return string.char(value) end
  return string.char(value % 128 + 128) .. varint(math.floor(value / 128))
end

-- Gives the number, and where it ends.
local function read_varint(at)
  local value = 0
  for shift = 0, 63, 7 do
    local byte = stored:byte(at)
    value, at = value + byte % 128 * 2 ^ shift, at + 1
    if byte < 128 then return value, at end
  end
end

local items_left = MOST_ITEMS

-- Where the item that starts here ends, with all that it contains.
local function skip(at)
  local pending = 1
  while pending > 0 do
    pending, items_left = pending - 1, items_left - 1
    local tag = stored:byte(at)
    assert(items_left >= 0 and (tag <= MAP or tag >= SHORT_STRING))
    at = at + 1
    if tag >= SHORT_STRING then
      at = at + tag - SHORT_STRING
    elseif tag >= PACKED_INT then
      local size
      size, at = read_varint(at)
      if tag == STRING then at = at + size end
      if tag == LIST then pending = pending + size end
      if tag == MAP then pending = pending + 2 * size end
    elseif tag >= INT then
      at = at + 8
    end
  end
  return at
end

-- The item from `at` to `next`, with an integer in the form that it has outside an array.
local function unpacked(at, next)
  if stored:byte(at) ~= PACKED_INT then return stored:sub(at, next - 1) end
  local zigzag = read_varint(at + 1)
  assert(zigzag < 2 * EXACT)
  return int_item(zigzag % 2 == 0 and zigzag / 2 or -(zigzag + 1) / 2, 0)
end

local function packed(item)
  if item:byte() == FLOAT then return item end
  local int = number(item)
  assert(math.abs(int) < EXACT)
  return string.char(PACKED_INT) .. varint(int >= 0 and 2 * int or -2 * int - 1)
end

-- Gives the sum and the new value. Raises an error on whatever it cannot do exactly.
local function add()
  assert(stored:byte(1) == VERSION)
  if not field then
    local sum = plus_by(stored:sub(2))
    return sum, stored:sub(1, 1) .. sum
  end
  assert(stored:byte(2) == MAP)
  local count, first = read_varint(3)
  local key_at = first
  for _ = 1, count do
    local item_at = skip(key_at)
    local next = skip(item_at)
    if stored:sub(key_at, item_at - 1) == field then
      local sum = plus_by(unpacked(item_at, next))
      return sum, stored:sub(1, item_at - 1) .. packed(sum) .. stored:sub(next)
    end
    key_at = next
  end
  assert(key_at == #stored + 1)
  return by, stored:sub(1, 2) .. varint(count + 1) .. stored:sub(first) .. field .. packed(by)
end

local is_added, sum, value = pcall(add)
if not is_added or field and #value > tonumber(max_size) then return false end
redis.call('SET', KEYS[1], value, 'KEEPTTL')
return string.char(VERSION) .. sum
