--TEST--
No wait times out early, and one that fails leaves no hold
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $holder = spawnHolder($dsn, 'report');
    $lock = new RsLock('report', backend: $dsn);

    foreach ([0, 0.0004, 0.05] as $timeout) {
        foreach ([false, true] as $shared) {
            $start = now();
            assertFalse($lock->tryAcquire($timeout, $shared));
            assertBetween($timeout, INF, now() - $start, 'wait');

            $start = now();
            assertThrows(RsTimeoutException::class, fn () => $lock->acquire($timeout, $shared), 'report');
            assertBetween($timeout, INF, now() - $start, 'wait');
        }
    }
    assertThrows(RsTimeoutException::class, fn () => $lock->synchronized(fn () => fail('ran'), 0.01), 'report');
    assertSame([false, false], [$lock->isHeld(), $lock->release()]);

    // Timeouts too large for a clock wait for ever; they do not wrap round.
    $patient = array_map(function (float $timeout) use ($dsn) {
        return spawn(function () use ($dsn, $timeout) {
            $lock = new RsLock('report', backend: $dsn);
            say('waiting');
            return $lock->tryAcquire($timeout);
        })->expect('waiting')->awaitSleep();
    }, [1e10, 1e300, INF]);
    assertTrue($holder->send()->result());
    array_map(fn ($waiter) => assertTrue($waiter->result()), $patient);
    assertFalse($lock->isLocked());
});

onEachBackend('holders', function (string $dsn) {
    $holder = spawnHolder($dsn, 'report');
    $lock = new RsLock('report', backend: $dsn);
    assertThrows(RsTimeoutException::class, fn () => $lock->acquire(0), 'report', (string) $holder->pid);
});
echo "ok\n";
?>
--EXPECT--
ok
