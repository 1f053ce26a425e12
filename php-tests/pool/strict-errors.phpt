--TEST--
A pool outlives its guard in an application whose error handler throws in spite of an @
--FILE--
<?php

use RsIpc\WorkerPool;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', backend: $dsn);
$pool = spawn(function () use ($dsn) {
    set_error_handler(fn (int $level, string $message) => throw new ErrorException($message));
    (new WorkerPool(new RsQueue('jobs', backend: $dsn), fn () => getmypid(), log: fn () => null))->run();
    return 'stopped';
});
$worker = $queue->await($queue->push(null), PATIENCE);

// A second guard is younger than the worker, so the manager learns of its death last.
killProcess(guardOf($pool));
$guard = guardOf($pool);
$pool->awaitSleep()->stop();
array_map(killProcess(...), [$worker, $guard]);
$pool->resume();

assertTrue($queue->await($queue->push(null), PATIENCE) !== $worker, 'a new worker');
assertSame('stopped', $pool->signal(SIGTERM)->result());
echo "ok\n";
?>
--EXPECT--
ok
