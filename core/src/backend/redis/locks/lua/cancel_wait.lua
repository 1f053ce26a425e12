dequeue(ARGV[1])
load_state()
wake_next()
return 1
