--TEST--
Under rsipc_on_wait() Fibers wait side by side, exclude each other, and leave nothing behind
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Runs each task in a Fiber of its own, as an event loop would, and gives their results. */
function interleave(array $tasks): array
{
    rsipc_on_wait(fn (float $seconds) => Fiber::suspend(now() + $seconds));
    $fibers = array_map(fn (callable $task) => new Fiber($task), $tasks);
    $due = array_map(fn (Fiber $fiber) => $fiber->start(), $fibers);
    while ($due = array_filter($due)) {
        $next = array_search(min($due), $due);
        usleep((int) max(0, ($due[$next] - now()) * 1e6));
        $due[$next] = $fibers[$next]->resume();
    }
    rsipc_on_wait(null);
    return array_map(fn (Fiber $fiber) => $fiber->getReturn(), $fibers);
}

$check = function (string $dsn, callable $new, callable $spawnHolder) {
    $holder = $spawnHolder();
    $spans = interleave(array_fill(0, 20, function () use ($new) {
        [$start, $object] = [now(), $new()];
        assertFalse($object->tryAcquire(0.5));
        assertBetween(0.5, INF, now() - $start, 'wait');
        return [$start, now()];
    }));
    assertTrue(max(array_column($spans, 0)) < min(array_column($spans, 1)), 'all waited at once');

    rsipc_on_wait(fn () => Fiber::suspend());
    $object = $new();
    $fiber = new Fiber($object->acquire(...));
    $fiber->start();
    assertThrows(Error::class, $object->tryAcquire(...), 'waiting');
    unset($fiber);
    rsipc_on_wait(fn () => throw new DomainException('cancelled'));
    assertThrows(DomainException::class, $object->acquire(...));
    rsipc_on_wait(null);
    $inventory = rsipc_inspect($dsn);
    assertSame(0, array_sum(array_column([...$inventory['locks'], ...$inventory['semaphores']], 'waiters')));
    assertTrue($holder->send()->result());
    assertTrue($object->tryAcquire() && $object->release());

    $count = 0;
    interleave(array_fill(0, 5, function () use ($new, &$count) {
        $new()->synchronized(function () use (&$count) {
            $seen = $count;
            Fiber::suspend(now() + 0.03);
            $count = $seen + 1;
        });
    }));
    assertSame(5, $count);

    // Destroyed while it holds.
    $fiber = new Fiber(fn () => $object->synchronized(fn () => Fiber::suspend()));
    $fiber->start();
    unset($fiber);
    assertFalse($object->isHeld());
};
onEachBackend('lock', fn (string $dsn) => $check(
    $dsn,
    fn () => new RsLock('job', backend: $dsn),
    fn () => spawnHolder($dsn, 'job'),
));
onEachBackend('semaphore', fn (string $dsn) => $check(
    $dsn,
    fn () => new RsSemaphore('job', backend: $dsn),
    fn () => spawnPermitHolder($dsn, 'job', 1),
));

// PHP forbids a switch in a signal handler, so a wait there blocks.
$dsn = shmDsn();
spawnHolder($dsn, 'job');
$lock = new RsLock('job', backend: $dsn);
pcntl_signal(SIGUSR1, function () use ($lock, &$answer) {
    $answer = $lock->tryAcquire(0.01);
});
interleave([fn () => posix_kill(getmypid(), SIGUSR1) && pcntl_signal_dispatch()]);
assertFalse($answer);
echo "ok\n";
?>
--EXPECT--
ok
