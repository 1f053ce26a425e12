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

// After clear(), a payload ends one byte into what was a delivery's token, and with the same byte.
[$firstHead, $token] = [4608 + 256, 4608 + 256 + 2 * 160 + 56];
$queue->clear();
$queue->push(str_repeat('p', 150), delay: 600);
$overhead = unpack('V', queueBytes($dsn, $firstHead + 88, 4))[1] - 150;
$queue->push('in the third block');
$job = $queue->pop(0);
$tokenBytes = queueBytes($dsn, $token, 8);
$queue->clear();
$queue->push($payload = str_repeat($tokenBytes[0], 156 + 53 - $overhead));
assertSame($tokenBytes[0] . $tokenBytes, queueBytes($dsn, $token - 1, 9), 'the end of the payload');
$writer = spawnStoppedWriter($dsn);
unset($job);
$writer->kill();
assertSame([$payload], drain($queue));
echo "ok\n";
?>
--EXPECT--
ok
