--TEST--
A shm queue is made by its first push, starts small, grows under its workers, and gives its memory back
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', keep: 0, backend: $dsn);
$files = fn () => array_map(basename(...), glob(folderOf($dsn) . '/*'));
$queue->resume();
assertSame([null, null, 0], [$queue->pop(0), $queue->status('a'), $queue->clear()]);
assertSame([[], []], [$queue->failed(), $queue->jobs('done')]);
assertSame([false, false, false], [$queue->forget('a'), $queue->requeue('a'), $queue->cancel('a')]);
assertCounts($queue);
assertSame([0, []], [$queue->stats()['size'], $files()]);

$worker = spawn(function () use ($dsn) {
    say('waiting');
    $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
    say($job->payload());
    hear();
    $job->ack();
    return true;
})->expect('waiting')->awaitSleep();
assertFalse(in_array('jobs.queue', $files(), true));
$queue->push('first');
$worker->expect('first');
assertBetween(1, 64 << 10, $queue->stats()['size']);

$payload = random_bytes(10_000);
$backlog = function () use ($queue, $payload): int {
    for ($batch = 0; $batch < 10; $batch++) {
        $queue->pushMany(array_fill(0, 300, $payload));
    }
    return $queue->stats()['size'];
};
$peak = $backlog();
assertBetween(30_000_000, 40_000_000, $peak);
assertCounts($queue, ready: 3000, running: 1);
assertTrue($worker->send()->result(), 'a job that was taken before the file grew is answered');
assertSame(3000, $queue->consume(fn (RsJob $job) => assertTrue($job->payload() === $payload), idleTimeout: 0));
assertBetween(1, $peak / 10, $queue->stats()['size'], 'bytes after the backlog');

$backlog();
assertSame(3000, $queue->clear());
assertBetween(1, $peak / 10, $queue->stats()['size'], 'bytes after clear()');

// One push of more than the file's length.
$large = new RsQueue('large', backend: $dsn);
$id = $large->push($payload = random_bytes(20 << 20));
$large->consume(fn (RsJob $job) => strrev($job->payload()), 1);
assertTrue(strrev($payload) === $large->await($id));
echo "ok\n";
?>
--EXPECT--
ok
