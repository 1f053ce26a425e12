--TEST--
cancel() fails a job at once, and its group waits until the worker has let go
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', tempPath());

onEachBackend('queue cancel group', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pushGroup = function () use ($queue) {
        $queue->clear();
        array_map(fn (string $id) => $queue->push($id, id: $id, group: 'g'), ['a', 'b', 'c']);
    };

    $id = $queue->push('later', 3600);
    assertSame([true, false, false], [$queue->cancel($id), $queue->cancel($id), $queue->cancel('unknown')]);
    assertSame([$id => ['payload' => 'later', 'error' => 'cancelled']], $queue->failed());
    assertThrows(RsJobFailedException::class, fn () => $queue->await($id), 'cancelled');
    $queue->requeue($id);
    $job = $queue->pop(0);
    assertTrue($queue->cancel($id));
    assertThrows(RsLockLostException::class, fn () => $job->ack(), 'cancelled');
    $queue->requeue($id);
    $queue->pop(0)->ack();
    assertFalse($queue->cancel($id));

    $pushGroup();
    assertSame([true, true], [$queue->cancel('b'), $queue->cancel('a')]);
    assertSame(['c'], drain($queue));

    // A worker that has been told is still at work, until it answers or drops the job.
    foreach (['answers', 'drops'] as $end) {
        $pushGroup();
        $job = $queue->pop(0);
        $queue->cancel('a');
        assertThrows(RsLockLostException::class, fn () => $job->progress(0.5), 'cancelled');
        assertCounts($queue, delayed: 2, failed: 1);
        assertSame([null, false, false], [$queue->pop(0), $queue->requeue('a'), $queue->forget('a')]);
        $end === 'answers' ? assertThrows(RsLockLostException::class, fn () => $job->retry()) : $job = null;
        assertStatus($queue, 'a', state: 'failed', error: 'cancelled');
        assertTrue($queue->requeue('a'));
        assertSame(['b', 'c', 'a'], drain($queue));
    }

    $pushGroup();
    $kept = [];
    assertSame(3, $queue->consume(function (RsJob $job) use ($queue, &$kept) {
        $kept[] = $job;
        $queue->cancel($job->id());
        $job->progress(0.5);
    }, idleTimeout: 0));

    $pushGroup();
    $worker = spawnWorker($dsn);
    $queue->cancel('a');
    assertSame(null, $queue->pop(str_starts_with($dsn, 'redis') ? 1.2 * REDIS_LEASE : 0.1), 'past a lease');
    $worker->kill();
    assertSame('b', $queue->pop(PATIENCE)->id());
    assertStatus($queue, 'a', state: 'failed', attempts: 1, error: 'cancelled');
});
echo "ok\n";
?>
--EXPECT--
ok
