if not reap_expired() then return AGAIN end

return counts()
