leave(ARGV[1])
survey()
call_next()
return 1
