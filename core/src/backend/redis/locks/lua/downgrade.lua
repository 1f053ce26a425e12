load_state()
local hold = find(ARGV[1], ARGV[2])
if not hold then return 0 end
if hold.weight < EXCLUSIVE_WEIGHT then return 1 end

read_clock()
remove(hold)
hold.weight, hold.fence = 1, 0
add(hold)
wake_next()
return 1
