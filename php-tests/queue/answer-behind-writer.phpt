--TEST--
An answer that waits behind a stopped writer runs the script's code only between tries, and harms no other job
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn() . '?timeout=0.1';
$queue = new RsQueue('jobs', size: 65536, backend: $dsn);
ini_set('error_log', tempPath());

// A Fiber that is left inside progress() must not keep consume() from acknowledging the job.
$id = $queue->push('once');
rsipc_on_wait(Fiber::suspend(...));
$queue->consume(function (RsJob $job) use ($dsn, &$reporter) {
    $writer = spawnStoppedWriter($dsn);
    $reporter = new Fiber(fn () => assertThrows(RsLockLostException::class, fn () => $job->progress(0.5)));
    $reporter->start();
    $writer->kill();
    return 'result';
}, maxJobs: 1);
rsipc_on_wait(null);
assertStatus($queue, $id, state: 'done', result: 'result');
$reporter->resume();
assertContains('it has been answered', $reporter->getReturn()->getMessage());

// A job that is dropped there after clear() leaves alone the job that has its place now.
$queue->clear();
$queue->push('cleared');
$stale = $queue->pop(0);
$queue->clear();
$ids = array_map($queue->push(...), range(1, 50));
$running = array_map(fn () => $queue->pop(0), $ids);
$writer = spawnStoppedWriter($dsn);
unset($stale);
$writer->kill();
assertCounts($queue, running: 50);
echo "ok\n";
?>
--EXPECT--
ok
