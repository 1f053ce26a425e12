--TEST--
stop() from a signal handler loses nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup pop-any', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $start = fn (string $call)
        => spawn(function () use ($dsn, $call) {
            $queue = new RsQueue('jobs', backend: $dsn);
            pcntl_async_signals(true);
            pcntl_signal(SIGTERM, fn () => $queue->stop());
            say('started');
            return match ($call) {
                'pop' => $queue->pop(),
                'popAny' => RsQueue::popAny([new RsQueue('other', backend: $dsn), $queue]),
                'consume' => $queue->consume(fn (RsJob $job) => $job->payload()),
            };
        })->expect('started');
    foreach (['pop' => null, 'popAny' => null, 'consume' => 0] as $call => $result) {
        assertSame($result, $start($call)->awaitSleep()->signal(SIGTERM)->result(), $call);
    }

    $handled = 0;
    for ($ids = []; count($ids) < 1500;) {
        $worker = $start('consume');
        array_push($ids, ...array_map($queue->push(...), range(count($ids), count($ids) + 99)));
        $handled += $worker->signal(SIGTERM)->result();
        assertCounts($queue, ready: count($ids) - $handled);
    }
    $queue->consume(fn (RsJob $job) => $job->payload(), idleTimeout: 0);
    foreach ($ids as $number => $id) {
        assertStatus($queue, $id, result: $number, attempts: 1, error: null);
    }

    array_map($queue->push(...), [1, 2]);
    assertSame(1, $queue->consume(fn () => $queue->stop()), 'stopped by its handler');
    $queue->stop();
    assertSame(null, $queue->pop(), 'stopped beforehand');
    assertSame([2], drain($queue));
});
echo "ok\n";
?>
--EXPECT--
ok
