--TEST--
pop(), popAny() and await() sleep until their event, a timeout or a signal handler's exception
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup delay pop-any clear', function (string $dsn) {
    [$high, $low] = [new RsQueue('high', backend: $dsn), new RsQueue('low', backend: $dsn)];
    $low->push('low');
    $high->push('high');
    foreach (['high', 'low'] as $name) {
        $job = RsQueue::popAny([$high, $low, $high], 0);
        assertSame([$name, $name], [$job->queue(), $job->payload()]);
        $job->ack();
    }

    $id = $high->push('later', delay: 3600);
    $waits = [
        fn (float $timeout) => assertSame(null, $high->pop($timeout)),
        fn (float $timeout) => assertSame(null, RsQueue::popAny([$high, $low], $timeout)),
        fn (float $timeout) => assertThrows(RsTimeoutException::class, fn () => $high->await($id, $timeout), 'delayed'),
    ];
    pcntl_async_signals(true);
    pcntl_signal(SIGALRM, fn () => throw new DomainException());
    foreach ($waits as $wait) {
        [$start, $cpu] = [now(), cpuTime()];
        $wait(0.25);
        assertBetween(0.25, INF, now() - $start);
        assertBetween(0, 0.1, cpuTime() - $cpu, 'CPU while asleep');
    }
    pcntl_alarm(1);
    assertThrows(DomainException::class, fn () => $high->await($id));

    $sleeper = fn (int $number)
        => spawn(function () use ($dsn, $number) {
            $queues = [new RsQueue('high', backend: $dsn), new RsQueue('low', backend: $dsn)];
            say('waiting');
            $job = RsQueue::popAny(array_slice($queues, $number % 2));
            $job->ack(-$job->payload());
            return $job->payload();
        })->expect('waiting')->awaitSleep();
    $sleepers = array_map($sleeper, range(1, 4));
    // They must find the new queue.
    $low->destroy();
    assertSame([-1, -2, -3, -4], array_map($low->await(...), array_map($low->push(...), range(1, 4))));
    assertSame(10, array_sum(array_map(fn ($sleeper) => $sleeper->result(), $sleepers)));

    foreach (['forget' => fn () => $high->forget($id), 'clear' => $high->clear(...)] as $remove) {
        $high->push('later', delay: 3600, id: $id);
        $awaiter = spawn(function () use ($dsn, $id) {
            say('waiting');
            assertThrows(RsException::class, fn () => (new RsQueue('high', backend: $dsn))->await($id), 'removed');
        })->expect('waiting')->awaitSleep();
        $remove();
        $awaiter->result();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
