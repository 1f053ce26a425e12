--TEST--
Workers that die at start are replaced ever more slowly, until one takes a job
--FILE--
<?php

use RsIpc\WorkerPool;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

$dsn = shmDsn();
$pool = spawn(function () use ($dsn) {
    $onStart = function () {
        say(now());
        if (hear() === 'fail') {
            throw new RuntimeException('no database');
        }
    };
    $handler = fn () => getmypid();
    (new WorkerPool(new RsQueue('jobs', backend: $dsn), $handler, maxJobs: 1, onStart: $onStart))->run();
    return 'stopped';
});
$failToStart = function (float $delay) use ($pool) {
    $pool->send('fail');
    assertContains('cannot go on: RuntimeException: no database', $pool->line());
    assertContains("exited with status 1 before its first job; next try in $delay s", $pool->line());
};

$pool->number();
foreach ([0.1, 0.2, 0.4, 0.8] as $delay) {
    $failedAt = now();
    $failToStart($delay);
    assertBetween($delay, INF, $pool->number() - $failedAt, 'the pause');
}

$pool->send('start');
$queue = new RsQueue('jobs', backend: $dsn);
$queue->await($queue->push(null), PATIENCE);
$pool->number();
$failToStart(0.1);

$pool->number();
$pool->signal(SIGTERM)->send('start');
assertSame('stopped', $pool->result());
echo "ok\n";
?>
--EXPECT--
ok
