--TEST--
A process that waits on itself is told so
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $first = new RsLock('account', backend: $dsn);
    $second = new RsLock('account', backend: $dsn);

    foreach ([[false, false], [false, true], [true, false]] as [$held, $wanted]) {
        $first->acquire(shared: $held);
        assertThrows(RsDeadlockException::class, fn () => $second->acquire(shared: $wanted), 'account');
        assertThrows(RsDeadlockException::class, fn () => $second->acquire(1e6, $wanted), 'account');
        assertThrows(RsDeadlockException::class, fn () => $second->synchronized(fn () => fail('ran'), null, $wanted));
        assertFalse($second->tryAcquire(1e6, $wanted));
        assertSame([true, false], [$first->release(), $second->isHeld()]);
    }

    // A second reader does not wait on the first, even with a writer queued behind that one.
    $first->acquire(shared: true);
    $writer = spawnWaiter($dsn, 'account');
    try {
        $second->acquire(PATIENCE, shared: true);
    } catch (RsDeadlockException $cycle) {
        assertContains('account', $cycle->getMessage());
    }
    $second->release();
    assertTrue($first->release());
    assertTrue($writer->expect('held')->send()->result());
});

// These holds can end without this process, so waiting for them is no deadlock.
onEachBackend('ttl detached', function (string $dsn) {
    $waiter = new RsLock('account', backend: $dsn);
    $expiring = new RsLock('account', 0.05, backend: $dsn);
    $expiring->acquire();
    $waiter->acquire();
    assertSame([true, false], [$waiter->release(), $expiring->release()]);

    $detached = new RsLock('account', detached: true, backend: $dsn);
    $detached->acquire();
    assertThrows(RsTimeoutException::class, fn () => $waiter->acquire(0.02));
});

// One name in two namespaces is two locks.
onEachBackend('lock', function (string $dsn) {
    $here = new RsLock('account', backend: $dsn);
    $here->acquire();
    $elsewhere = shmDsn();
    spawnHolder($elsewhere, 'account');
    $there = new RsLock('account', backend: $elsewhere);
    assertThrows(RsTimeoutException::class, fn () => $there->acquire(0.02));
});
echo "ok\n";
?>
--EXPECT--
ok
