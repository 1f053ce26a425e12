--TEST--
stats() has the totals and the bytes, and looking at a queue does not create it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue stats list cancel pause', function (string $dsn) {
    $queue = new RsQueue('jobs', maxAttempts: 2, keep: 0, size: '1 MiB', backend: $dsn);
    $totals = fn () => array_slice($queue->stats(), 9, 5);
    $none = ['pushed' => 0, 'started' => 0, 'done' => 0, 'retried' => 0, 'failures' => 0];
    $empty = ['paused' => false, 'size' => 0, 'used' => 0, 'limit' => 1 << 20];
    assertSame([...$queue->counts(), ...$empty, ...$none, 'waitTime' => 0.0, 'runTime' => 0.0], $queue->stats());
    assertSame([[], [], null], [$queue->jobs('ready'), $queue->failed(), $queue->status('a')]);
    assertSame([false, false, false], [$queue->cancel('a'), $queue->forget('a'), $queue->requeue('a')]);
    assertSame([null, 0, null], [$queue->pop(0), $queue->clear(), $queue->resume()]);
    assertSame([], rsipc_inspect($dsn)['queues']);

    $queue->pushMany(['a' => str_repeat('x', 100_000), 'b' => 2, 'c' => 3]);
    $queue->push(1, id: 'a');
    ['size' => $size, 'used' => $used] = $queue->stats();
    assertBetween(100_000, $size, $used);
    $queue->pop(0)->ack();
    $queue->cancel('c');
    $queue->pop(0)->release();
    $queue->pop(0)->retry(reason: 'the API is down');
    assertStatus($queue, 'b', error: 'the API is down');
    $queue->pop(0)->retry();
    assertSame(['pushed' => 3, 'started' => 4, 'done' => 1, 'retried' => 1, 'failures' => 2], $totals());
    assertBetween(1, $used - 90_000, $queue->stats()['used']);
    $queue->clear();
    assertSame($none, $totals());
});
echo "ok\n";
?>
--EXPECT--
ok
