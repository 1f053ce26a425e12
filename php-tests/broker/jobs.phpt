--TEST--
On a broker jobs keep their order and priority, are retried, and one that kills its workers fails
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('broker priority delay crashes', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    foreach ([['c', 0], ['e', -1], ['a', 1], ['d', 0], ['b', 1]] as [$payload, $priority]) {
        $queue->push($payload, priority: $priority);
    }
    assertSame(['a', 'b', 'c', 'd', 'e'], drain($queue));

    $id = $queue->push('poison');
    $queue->push('healthy');
    $pool = spawn(function () use ($dsn) {
        $handler = fn (RsJob $job) => $job->payload() === 'poison' ? posix_kill(getmypid(), SIGKILL) : say('healthy');
        (new RsIpc\WorkerPool(new RsQueue('jobs', backend: $dsn), $handler, workers: 2, log: strlen(...)))->run();
    })->expect('healthy');
    assertContains('The worker died', eventually(fn () => $queue->failed()[$id]['error'] ?? null));
    $pool->signal(SIGTERM)->wait();

    assertTrue($queue->requeue($id));
    $job = $queue->pop(PATIENCE);
    assertSame([$id, 1], [$job->id(), $job->attempts()]);
    $start = now();
    $job->retry(0.2);
    $job = $queue->pop(PATIENCE);
    assertBetween(0.2, INF, now() - $start, 'the delay');
    assertSame([$id, 2], [$job->id(), $job->attempts()]);
    $job->ack();
    assertCounts($queue);
});
echo "ok\n";
?>
--EXPECT--
ok
