survey()
local hold = find(ARGV[1], ARGV[2])
if not hold then return 0 end

read_clock()
remove(hold)
-- Another program's hold has no id of its own.
if #hold.id ~= ID_BYTES then hold.id = ARGV[3] end
hold.weight, hold.fence = 1, false
add(hold)
call_next()
return 1
