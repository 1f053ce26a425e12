--TEST--
Jobs come in the order in which they became ready, and delayed ones with no daemon and never early
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue order counts', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    array_map($queue->push(...), range(1, 300));
    $queue->pop()->retry();
    $queue->pop();
    assertSame([...range(2, 300), 1], drain($queue), 'a dropped job is first, a retried one last');

    $queue->push('far', delay: 3600);
    $start = now();
    spawn(function () use ($dsn) {
        $queue = new RsQueue('jobs', backend: $dsn);
        array_map(fn ($delay) => $queue->push($delay, $delay), [0.2, 0.4]);
    })->result();
    foreach ([0.2, 0.4] as $delay) {
        $job = $queue->pop(PATIENCE);
        assertSame($delay, $job->payload());
        assertBetween($delay, INF, now() - $start);
        $job->ack();
    }
    assertCounts($queue, delayed: 1);

    $id = $queue->push('due', delay: 0.01);
    eventually(fn () => $queue->status($id)['state'] === 'ready');
    $queue->push('fresh');
    assertCounts($queue, ready: 2, delayed: 1);
    assertSame(['due', 'fresh'], drain($queue));

    foreach (['retry', 'release'] as $answer) {
        $id = $queue->push($answer);
        $queue->pop(0)->$answer(3600);
        assertStatus($queue, $id, state: 'delayed');
    }

    // More than fall due in one step of any back end.
    for ($number = 1; $number <= 2500; $number++) {
        $id = $queue->push($number, delay: 0.05);
    }
    eventually(fn () => $queue->status($id)['state'] === 'ready');
    assertCounts($queue, ready: 2500, delayed: 3);
    assertSame(range(1, 2500), drain($queue));
});
echo "ok\n";
?>
--EXPECT--
ok
