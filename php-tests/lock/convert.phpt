--TEST--
upgrade() and downgrade() never let go
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('convert', function (string $dsn) {
    $lock = new RsLock('doc', backend: $dsn);
    $lock->acquire(shared: true);
    $writer = spawnWaiter($dsn, 'doc');

    assertTrue($lock->upgrade());
    assertSame([false], array_column($lock->holders(), 'shared'));
    assertFalse(canAcquire($dsn, 'doc', shared: true));
    $lock->downgrade();
    assertSame([true], array_column($lock->holders(), 'shared'));
    assertTrue($lock->release(), 'the waiting writer never got in');
    assertTrue($writer->expect('held')->send()->result());

    $lock->acquire();
    $reader = spawnWaiter($dsn, 'doc', shared: true);
    $lock->downgrade();
    $reader->expect('held');

    $start = now();
    assertFalse($lock->upgrade(0.05));
    assertBetween(0.05, INF, now() - $start, 'wait');
    assertFalse($lock->upgrade(0));
    assertTrue($lock->isHeld());
    assertTrue(canAcquire($dsn, 'doc', shared: true), 'a failed upgrade bars no reader');
    $reader->kill();
    assertTrue($lock->upgrade());
    $lock->downgrade();

    // Two upgraders would wait for each other: the second gives up at once. A dead one is not in the way.
    $upgrade = function () use ($dsn) {
        $lock = new RsLock('doc', backend: $dsn);
        $lock->acquire(shared: true);
        say('upgrading');
        return $lock->upgrade();
    };
    $upgrader = spawn($upgrade)->expect('upgrading');
    awaitWaiters($dsn, 'doc', 1);
    assertFalse($lock->upgrade());
    assertTrue($lock->release());
    assertTrue($upgrader->result());

    $lock->acquire(shared: true);
    $upgrader = spawn($upgrade)->expect('upgrading');
    awaitWaiters($dsn, 'doc', 1);
    $upgrader->kill();
    eventually(fn () => $lock->upgrade(), 'the dead upgrader to be forgotten');

    $lock->forceRelease();
    assertThrows(RsLockLostException::class, $lock->downgrade(...), 'doc');
    assertThrows(RsLockLostException::class, $lock->upgrade(...), 'doc');
    assertFalse($lock->isLocked());
});
echo "ok\n";
?>
--EXPECT--
ok
