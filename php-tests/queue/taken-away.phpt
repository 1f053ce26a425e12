--TEST--
A worker whose job was taken away cannot answer it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function assertLost(RsJob $job): void
{
    foreach (['ack' => 1, 'progress' => 1, 'retry' => 0, 'release' => 0, 'fail' => 'no'] as $method => $argument) {
        assertThrows(RsLockLostException::class, fn () => $job->$method($argument), $job->id(), 'no longer');
    }
}

onEachBackend('queue lookup job-ttl', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $id = $queue->push('slow');
    $start = now();
    $stalled = spawnWorker($dsn, ttl: 0.2);
    $job = $queue->pop(PATIENCE);
    assertBetween(0.2, INF, now() - $start);
    assertFalse($stalled->send('late')->result());
    assertStatus($queue, $id, state: 'running', attempts: 2, error: 'The worker reported no progress within its ttl');
    $job->ack('in time');
    assertSame('in time', $queue->await($id));

    // Also when nobody has noticed yet.
    $id = $queue->push('slow');
    $job = $queue->pop(0, ttl: 0.01);
    usleep(20_000);
    assertLost($job);
    assertSame(['slow'], drain($queue));

    $queue->push('lively');
    $job = $queue->pop(0, ttl: 1.5);
    for ($end = now() + 1.7; now() < $end; $job->progress(0.5)) {
        assertSame(null, $queue->pop(0.02));
    }
    $job->ack();
});

onEachBackend('queue revoke', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    foreach (['clear', 'destroy'] as $removal) {
        $queue->push('old', id: $removal);
        $old = $queue->pop(0);
        (new RsQueue('jobs', backend: $dsn))->$removal();
        $queue->push('new', id: $removal);
        $new = $queue->pop(0);
        assertLost($old);
        unset($old);
        assertCounts($queue, running: 1);
        $new->ack();
    }

    $queue->push('running');
    $job = $queue->pop(0);
    array_map($queue->push(...), ['failed', 'ready', 'delayed'], [0, 0, 3600]);
    $queue->pop(0)->fail('no');
    assertSame(3, $queue->clear());
    assertCounts($queue);
    $queue->destroy();
    assertLost($job);
    assertSame([], rsipc_inspect($dsn)['queues']);
});
echo "ok\n";
?>
--EXPECT--
ok
