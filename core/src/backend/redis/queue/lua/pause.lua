local wanted = tonumber(ARGV[1])
if wanted == 0 and paused == 0 then return 1 end

-- A removal comes first, so that a full server lets the rest through.
redis.call('DEL', TOTALS)
paused, has_changed = wanted, true
if paused == 0 then wake_worker() end
return 1
