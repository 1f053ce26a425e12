if not reap_expired() then return AGAIN end

local job = find(ARGV[1]) or find_done(ARGV[1])
return job and status_of(job)
