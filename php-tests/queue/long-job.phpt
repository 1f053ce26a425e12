--TEST--
A job is its worker's for as long as that lives, and returns when it is killed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup', function (string $dsn, string $backend) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $id = $queue->push('long');
    $worker = spawnWorker($dsn);
    // On one machine there is no lease, so a worker may even stand still.
    $hasNoLease = in_array($backend, ['local', 'shm'], true);
    $hasNoLease && $worker->stop();
    assertSame(null, $queue->pop($hasNoLease ? 0.3 : 2.5 * REDIS_LEASE));
    assertStatus($queue, $id, state: 'running', attempts: 1);

    $sleeper = spawn(function () use ($dsn) {
        say('waiting');
        $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
        $job->ack($job->attempts());
    })->expect('waiting')->awaitSleep();
    $worker->kill();
    $sleeper->result();
    assertSame(2, $queue->await($id, 0));
});

onEachBackend('queue instant', function (string $dsn) {
    $queue = new RsQueue('jobs', maxAttempts: 1, backend: $dsn);
    $noticers = [
        fn (string $id) => assertStatus($queue, $id, state: 'failed'),
        fn (string $id) => assertCounts($queue, failed: 1),
        fn (string $id) => assertSame([$id], array_keys($queue->failed())),
        fn (string $id) => assertSame(1, rsipc_inspect($dsn)['queues'][0]['failed']),
        fn (string $id) => assertTrue($queue->requeue($id)),
        fn (string $id) => assertTrue($queue->forget($id)),
        fn (string $id) => assertSame(0, $queue->clear()),
    ];
    foreach ($noticers as $notice) {
        $id = $queue->push('job');
        spawnWorker($dsn)->kill();
        $notice($id);
        $queue->clear();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
