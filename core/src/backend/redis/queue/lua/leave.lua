-- A worker has stopped waiting. If it had been woken for a job, another must come instead.

if not stop_idling(ARGV[1]) then wake_worker() end
return 1
