survey()
local hold = find(ARGV[1], ARGV[2])
if not hold then return 0 end
if hold.weight < WHOLE then return 1 end

read_clock()
remove(hold)
hold.weight, hold.fence = 1, 0
add(hold)
call_next()
return 1
