-- Gives the weight of the caller's hold, or 0, and that of all holds.

survey()
if is_behind then return { ok = 'again' } end
local hold = find(ARGV[1], ARGV[2])
return { hold and hold.weight or 0, load }
