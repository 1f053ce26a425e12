--TEST--
A semaphore gives out at most its limit, and judges each caller by its own
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('semaphore', function (string $dsn) {
    $new = fn (int $limit = 3, string $name = 'pool') => new RsSemaphore($name, $limit, backend: $dsn);
    [$first, $second] = [$new(), $new()];
    assertSame([3, false, false], [$first->available(), $first->isHeld(), $first->release()]);

    $first->acquire(permits: 2);
    assertSame([1, true, true], [$second->available(), $first->isHeld(), $first->refresh()]);
    assertThrows(Error::class, fn () => $first->tryAcquire(), 'already holds');
    assertThrows(Error::class, fn () => $new()->tryAcquire(), 'temporary');
    assertFalse($second->tryAcquire(permits: 2));
    assertThrows(RsDeadlockException::class, fn () => $second->acquire(permits: 2), 'semaphore "pool"');
    assertFalse((clone $first)->isHeld());
    assertSame(0, $second->synchronized(fn (RsSemaphore $it) => $it->available()));
    assertSame([0, 3, 3], [$new(1)->available(), $new(5)->available(), $new(3, 'Pool')->available()]);
    assertSame('in', $new(5)->synchronized(fn () => 'in', permits: 3));
    unset($first);
    assertSame(3, $second->available());

    $holder = spawnPermitHolder($dsn, 'pool', 3, 3);
    $start = now();
    assertThrows(RsTimeoutException::class, fn () => $second->acquire(0.15), 'semaphore "pool"');
    assertBetween(0.15, INF, now() - $start, 'wait');
    assertTrue($holder->send()->result());

    assertThrows(ValueError::class, fn () => $new(0), '$limit');
    assertThrows(ValueError::class, fn () => $second->acquire(permits: 0), '$permits');
    assertThrows(ValueError::class, fn () => $second->acquire(permits: 4), '$permits', 'between 1 and 3');
    assertSame(3, $second->available());
});

onEachBackend('semaphore lock ttl detached', function (string $dsn) {
    $lock = new RsLock('pool', backend: $dsn);
    $lock->acquire();
    $brief = new RsSemaphore('pool', 2, ttl: 0.05, backend: $dsn);
    $brief->acquire(0, 2);

    $detached = fn () => new RsSemaphore('pool', 2, detached: true, owner: 'web', backend: $dsn);
    $detached()->acquire(PATIENCE);
    assertSame([false, false, 1], [$brief->refresh(), $brief->release(), $brief->available()]);
    assertSame([true, true, 2], [$detached()->isHeld(), $detached()->release(), $brief->available()]);
});
echo "ok\n";
?>
--EXPECT--
ok
