--TEST--
Under rsipc_on_wait(), other Fibers run while one waits for a job or a result
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup delay pop-any', function (string $dsn) {
    [$queue, $other] = [new RsQueue('jobs', backend: $dsn), new RsQueue('other', backend: $dsn)];
    rsipc_on_wait(Fiber::suspend(...));
    $fibers = [
        'consume' => new Fiber(fn () => $queue->consume(fn (RsJob $job) => Fiber::suspend(0.0) ?? -$job->payload())),
        'popAny' => new Fiber(fn () => RsQueue::popAny([new RsQueue('empty', backend: $dsn), $other])->ack('seen')),
        'timeout' => new Fiber(fn () => (new RsQueue('empty', backend: $dsn))->pop(0.02)),
        'await' => new Fiber(function () use ($queue, $other) {
            $results = [$queue->await($queue->push(1)), $queue->await($queue->push(2, 0.02))];
            $queue->stop();
            return [...$results, $other->await($other->push(3))];
        }),
    ];
    foreach ($fibers as $name => $fiber) {
        assertBetween(0, 0.02, $fiber->start(), "the sleep that $name asks for");
    }
    eventually(function () use ($fibers) {
        $waiting = array_filter($fibers, fn (Fiber $fiber) => $fiber->isSuspended());
        return array_map(fn (Fiber $fiber) => $fiber->resume(), $waiting) === [];
    });
    assertSame([2, null, null, [-1, -2, 'seen']], array_map(fn ($fiber) => $fiber->getReturn(), array_values($fibers)));

    // A Fiber that is destroyed in the middle of a job is no exception to record.
    $id = $queue->push('dropped');
    (new Fiber(fn () => $queue->consume(fn () => Fiber::suspend())))->start();
    assertStatus($queue, $id, state: 'ready', error: 'The worker let go of the job without answering');
    rsipc_on_wait(null);
});
echo "ok\n";
?>
--EXPECT--
ok
