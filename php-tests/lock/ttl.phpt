--TEST--
A holder whose ttl ran out is told, and cannot touch its successor's hold
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('ttl', function (string $dsn) {
    foreach ([[false, false], [false, true], [true, false], [true, true]] as [$detached, $shared]) {
        $late = new RsLock('job', 0.05, $detached, backend: $dsn);
        $start = now();
        $late->acquire(shared: $shared);
        $successor = spawnHolder($dsn, 'job');
        assertBetween(0.05, INF, now() - $start, 'life of the hold');

        assertSame([false, false, false], [$late->isHeld(), $late->refresh(1000), $late->release()]);
        assertSame(null, $late->holders()[0]['ttl']);
        assertTrue($successor->send()->result());
    }

    // It ends with no rival too, and a refresh does not bring it back.
    $lock = new RsLock('job', 0.02, backend: $dsn);
    $lock->acquire();
    eventually(fn () => !$lock->isHeld());
    assertSame([false, false, []], [$lock->refresh(1000), $lock->isLocked(), $lock->holders()]);
    assertFalse($lock->release());

    // A bound hold's successor is safe from it even with the same owner, and from its destructor.
    $late = new RsLock('job', 0.02, owner: 'same', backend: $dsn);
    $late->acquire();
    $successor = new RsLock('job', owner: 'same', backend: $dsn);
    $successor->acquire();
    assertFalse($late->isHeld());
    unset($late);
    assertTrue($successor->release());

    $lock = new RsLock('job', 1000, backend: $dsn);
    $left = fn () => $lock->holders()[0]['ttl'];
    assertFalse($lock->refresh());
    $lock->acquire();
    assertBetween(900, 1000, $left());
    assertTrue($lock->refresh(5000));
    assertBetween(4900, 5000, $left());
    assertTrue($lock->refresh());
    assertBetween(900, 1000, $left(), "the constructor's ttl");
    assertTrue($lock->refresh(INF));
    assertSame(null, $left());

    // A waiter that went to sleep on a hold with no expiry notices one that is set later.
    $waiter = spawnWaiter($dsn, 'job');
    assertTrue($lock->refresh(0.02));
    assertTrue($waiter->expect('held')->send()->result());
    assertFalse($lock->release());

    // The ttl runs from the acquire, not from the start of the wait.
    $blocker = new RsLock('job', 0.3, backend: $dsn);
    $start = now();
    $blocker->acquire();
    $lock->acquire();
    assertBetween(1000.25, INF, $left() + now() - $start, 'expiry');
    assertTrue($lock->release());

    foreach ([1e18, 1e300, INF] as $ttl) {
        $lock = new RsLock('job', $ttl, backend: $dsn);
        assertTrue($lock->tryAcquire() && $lock->isHeld() && $lock->release(), "a ttl of $ttl");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
