--TEST--
Pushing an id twice gives one job, for as long as the queue knows it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup failed', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $ids = ['0', '7', "\0\xff {a}", str_repeat('i', 40), str_repeat('i', 41), str_repeat('i', 254) . 'a'];
    foreach ([...$ids, str_repeat('i', 254) . 'b'] as $id) {
        assertSame([$id, $id], [$queue->push('first', id: $id), $queue->push('ready', id: $id)]);
        $job = $queue->pop(0);
        assertSame([$id, 'first'], [$job->id(), $job->payload()]);
        $queue->push('running', id: $id);
        $job->fail('no');
        $queue->push('failed', id: $id);
        assertSame('first', $queue->failed()[$id]['payload']);
        $queue->requeue($id);
        $queue->pop(0)->ack();
        $queue->push('done', id: $id);
        assertCounts($queue);
    }

    foreach ([0.0, 0.05] as $keep) {
        $forgetful = new RsQueue('jobs', keep: $keep, backend: $dsn);
        $forgetful->push('old', id: "kept for $keep");
        $start = now();
        $queue->pop(0)->ack();
        eventually(fn () => $queue->status("kept for $keep") === null, 'the job to be forgotten');
        assertBetween($keep, INF, now() - $start);
        $queue->push('new', id: "kept for $keep");
        assertSame(['new'], drain($queue));
    }

    $produce = function () use ($dsn) {
        $queue = new RsQueue('jobs', backend: $dsn);
        hear();
        array_map(fn ($number) => $queue->push($number, id: "order:$number"), range(1, 500));
    };
    $producers = array_map(spawn(...), array_fill(0, 4, $produce));
    array_map(fn ($producer) => $producer->send(), $producers);
    array_map(fn ($producer) => $producer->result(), $producers);
    assertSame(range(1, 500), drain($queue));
});
echo "ok\n";
?>
--EXPECT--
ok
