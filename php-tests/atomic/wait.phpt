--TEST--
wait() sleeps until any write changes the value, and lets signal handlers run
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('atomic', function (string $dsn) {
    $atomic = new RsAtomic('n', 1, $dsn);
    assertSame([true, false], [$atomic->wait(0), $atomic->wait(1, 0)]);
    [$start, $cpu] = [now(), cpuTime()];
    assertFalse($atomic->wait(1, 0.3));
    assertBetween(0.3, INF, now() - $start, 'seconds waited');
    assertBetween(0, 0.1, cpuTime() - $cpu, 'seconds of CPU');

    $waiter = fn ()
        => spawn(function () use ($dsn) {
            pcntl_async_signals(true);
            pcntl_signal(SIGUSR1, fn () => say('handled'));
            $atomic = new RsAtomic('n', 0, $dsn);
            $current = $atomic->get();
            say('waiting');
            return [$atomic->wait($current), $atomic->get() !== $current];
        })->expect('waiting')->awaitSleep();
    $writes = [
        fn () => $atomic->set(2),
        fn () => $atomic->add(1 << 32),
        fn () => $atomic->sub(),
        fn () => $atomic->exchange(5),
        fn () => $atomic->compareAndSet(5, 6),
        fn () => $atomic->destroy(),
    ];
    foreach ($writes as $write) {
        $waiters = [$waiter(), $waiter()];
        // A write that changes nothing ends no wait.
        $atomic->add(0);
        $waiters[0]->signal(SIGUSR1)->expect('handled');
        $write();
        array_map(fn ($process) => assertSame([true, true], $process->result()), $waiters);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
