-- Gives the weight of the caller's hold, or 0, and that of all holds.

load_state()
if needs_rerun then return { ok = 'again' } end
local hold = find(ARGV[1], ARGV[2])
return { hold and hold.weight or 0, load }
