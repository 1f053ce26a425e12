--TEST--
With 1,100 descriptors open a pool sleeps while idle, and still keeps its time limit
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pool = spawn(function () use ($dsn) {
        $most = posix_getrlimit()['hard openfiles'];
        posix_setrlimit(POSIX_RLIMIT_NOFILE, $most, $most);
        $files = array_map(fn () => fopen('/dev/null', 'r'), range(1, 1100));
        $handler = fn (RsJob $job) => sleep($job->payload());
        (new RsIpc\WorkerPool(new RsQueue('jobs', backend: $dsn), $handler, timeLimit: 1))->run();
    });
    assertSame(0, $queue->await($queue->push(0), PATIENCE));
    array_map(fn (int $pid) => eventually(fn () => processState($pid) === 'S', 'sleep'), childrenOf($pool->pid));
    // A manager that spins never gives up the processor of its own accord.
    $sleeps = fn () => (int) explode("\nvoluntary_ctxt_switches:", file_get_contents("/proc/$pool->pid/status"))[1];
    $before = $sleeps();
    eventually(fn () => $sleeps() >= $before + 3, 'the manager to sleep', 10);

    $queue->push(600, id: 'slow');
    assertContains('was killed during job slow: the time limit', $pool->line());
});
echo "ok\n";
?>
--EXPECT--
ok
