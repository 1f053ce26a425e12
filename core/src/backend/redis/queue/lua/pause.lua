local pauses = ARGV[1] == '1'
if not (pauses or is_paused) then return 1 end

-- A removal comes first, so that a full server lets the rest through.
redis.call('DEL', TOTALS)
is_paused, has_changed = pauses, true
if not pauses then wake_worker() end
return 1
