--TEST--
Failed jobs on RabbitMQ outlast any number of looks, from several processes at once
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach (['classic', 'quorum'] as $type) {
    $dsn = amqpDsn(['queue_type' => $type]);
    $queue = new RsQueue('jobs', backend: $dsn);
    $ids = [];
    foreach (range(0, 4) as $number) {
        $ids[] = $queue->push($number);
        $queue->pop(PATIENCE)->fail(str_repeat("$number", $number === 0 ? 65_536 : 1));
    }
    $look = function () use ($dsn, $ids) {
        $queue = new RsQueue('jobs', backend: $dsn);
        for ($round = 0; $round < 12; $round++) {
            assertSame($ids, array_keys($queue->failed()));
        }
    };
    array_map(fn ($reader) => $reader->result(), [spawn($look), spawn($look)]);
    assertSame([str_repeat('0', 65_536), '1'], array_column($queue->failed(2), 'error'));

    assertFalse($queue->requeue('unknown'));
    assertTrue($queue->requeue($ids[2]));
    assertTrue($queue->requeue($ids[0]));
    assertSame([1, 3, 4], array_column($queue->failed(), 'payload'), $type);
    $job = $queue->pop(PATIENCE);
    assertSame([$ids[2], 2, 1], [$job->id(), $job->payload(), $job->attempts()]);

    // A job that kills every worker
    $queue = new RsQueue('poison', maxAttempts: 3, backend: $dsn);
    $id = $queue->push('poison');
    foreach ([1, 2, 3] as $attempt) {
        $worker = spawn(function () use ($dsn) {
            $job = (new RsQueue('poison', maxAttempts: null, backend: $dsn))->pop(PATIENCE);
            say($job->attempts());
            hear();
        });
        $worker->expect("$attempt")->kill();
    }
    eventually(function () use ($queue) {
        assertSame(null, $queue->pop(0));
        return $queue->counts()['failed'] === 1;
    });
    assertSame([$id => ['payload' => 'poison', 'error' => 'The worker died without answering']], $queue->failed());
}
echo "ok\n";
?>
--EXPECT--
ok
