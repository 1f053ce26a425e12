--TEST--
A job's life: push, pop, progress, each answer, and what status() and counts() say meanwhile
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup failed progress', function (string $dsn) {
    $queue = new RsQueue("jobs {\0}", maxAttempts: 2, backend: $dsn);
    assertSame(null, $queue->pop(0));
    assertSame(null, $queue->status('unknown'));
    assertSame(null, $queue->counts()['oldestReadyAt']);

    $payload = ['file' => "a\0\xff", 'sizes' => [1, 2.5, null]];
    $before = microtime(true);
    $id = $queue->push($payload);
    if (backendHas('counts')) {
        assertBetween($before - 0.05, microtime(true) + 0.05, $queue->counts()['oldestReadyAt']);
    }
    $fresh = ['attempts' => 0, 'progress' => 0.0, 'message' => null, 'result' => null, 'error' => null];
    assertSame(['state' => 'ready', ...$fresh], $queue->status($id));
    assertCounts($queue, ready: 1);
    assertSame(null, (new RsQueue('jobs', backend: $dsn))->pop(0), 'a job from another queue');

    $job = $queue->pop();
    assertSame([$id, "jobs {\0}", $payload, 1], [$job->id(), $job->queue(), $job->payload(), $job->attempts()]);
    $job->progress(0.25, 'a quarter');
    assertStatus($queue, $id, state: 'running', progress: 0.25, message: 'a quarter');
    assertCounts($queue, running: 1);
    assertSame([false, false], [$queue->forget($id), $queue->requeue($id)]);
    if (backendHas('counts')) {
        $inspected = array_column(rsipc_inspect($dsn)['queues'], null, 'name');
        assertSame(['name' => "jobs {\0}", ...$queue->counts()], array_slice($inspected["jobs {\0}"], 0, 6));
    }

    $job->release();
    assertStatus($queue, $id, state: 'ready', attempts: 0, error: null);
    $job = $queue->pop();
    assertStatus($queue, $id, attempts: 1, progress: 0.0, message: null);
    $job->retry();
    assertStatus($queue, $id, state: 'ready', attempts: 1);
    $queue->pop()->retry();
    assertStatus($queue, $id, state: 'failed', attempts: 2, error: 'The worker asked for a retry');
    assertCounts($queue, failed: 1);

    assertTrue($queue->requeue($id));
    assertSame(['state' => 'ready', ...$fresh], $queue->status($id));
    $queue->pop()->fail('no codec');
    assertSame([$id => ['payload' => $payload, 'error' => 'no codec']], $queue->failed());
    assertSame([], $queue->failed(0));
    assertThrows(RsJobFailedException::class, fn () => $queue->await($id), $id, 'no codec');

    $queue->requeue($id);
    $job = $queue->pop();
    $job->ack(new ArrayObject([7]));
    assertStatus($queue, $id, state: 'done', progress: 1.0, error: null);
    assertSame([7], $queue->await($id, 0)->getArrayCopy());
    assertThrows(RsLockLostException::class, fn () => $job->ack(), 'has been answered');
    assertSame($payload, $job->payload());
    assertCounts($queue);
    assertSame([true, false, null], [$queue->forget($id), $queue->forget($id), $queue->status($id)]);
    assertThrows(RsException::class, fn () => $queue->await($id), 'There is no job');
});
echo "ok\n";
?>
--EXPECT--
ok
