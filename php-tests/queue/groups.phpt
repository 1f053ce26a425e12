--TEST--
The jobs of a group run one at a time and in order, through retries, failures and kills
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', tempPath());

onEachBackend('queue group', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn, backoff: [0.05]);
    foreach (['created' => -9, 'paid' => 0, 'refunded' => 9] as $event => $priority) {
        $queue->push($event, id: $event, priority: $priority, group: "customer {\0}");
    }
    $queue->push('stuck', delay: 3600, group: 'other');
    $queue->push('behind it', group: 'other');
    assertCounts($queue, ready: 1, delayed: 4);
    assertStatus($queue, 'refunded', state: 'delayed');

    $seen = [];
    $queue->consume(function (RsJob $job) use (&$seen, $queue) {
        assertSame(null, $queue->pop(0), 'a second job');
        $seen[] = $job->payload();
        count($seen) === 1 && throw new RuntimeException('try again');
    }, maxJobs: 4, idleTimeout: PATIENCE);
    assertSame(['created', 'created', 'paid', 'refunded'], $seen);
    $queue->clear();

    // A failed job holds back nothing, and returns at the end of its group.
    array_map(fn (string $id) => $queue->push($id, id: $id, group: 'g'), ['a', 'b', 'c', 'd']);
    $queue->pop(0)->fail('bad');
    assertTrue($queue->requeue('a'));
    assertTrue($queue->forget('b'));

    $worker = spawnWorker($dsn);
    assertStatus($queue, 'c', state: 'running');
    $worker->kill();
    $job = $queue->pop(PATIENCE);
    assertSame(['c', 2], [$job->id(), $job->attempts()]);

    // The end of one job wakes a worker for the next.
    $waiter = spawn(function () use ($dsn) {
        say('waiting');
        $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
        $job->ack();
        return $job->id();
    })->expect('waiting')->awaitSleep();
    $job->ack();
    assertSame(['d', 'a'], [$waiter->result(), ...drain($queue)]);
    assertCounts($queue);
});
echo "ok\n";
?>
--EXPECT--
ok
