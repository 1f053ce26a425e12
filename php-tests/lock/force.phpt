--TEST--
forceRelease() ends every hold on the name, and the holders are told
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('force', function (string $dsn) {
    $admin = new RsLock('job', backend: $dsn);
    assertFalse($admin->forceRelease());

    $holder = spawnHolder($dsn, 'job');
    $bystander = spawnHolder($dsn, 'other job');
    $waiter = spawnWaiter($dsn, 'job');
    assertTrue($admin->forceRelease());
    $waiter->expect('held');
    assertFalse($holder->send()->result());
    assertTrue($waiter->send()->result());
    assertTrue($bystander->send()->result());

    $reader = spawnHolder($dsn, 'job', shared: true);
    $detached = new RsLock('job', detached: true, backend: $dsn);
    $detached->acquire(shared: true);
    $admin->acquire(shared: true);
    assertSame([true, false], [$admin->forceRelease(), $admin->forceRelease()]);
    assertSame([false, false, false], [$admin->isLocked(), $admin->isHeld(), $detached->isHeld()]);
    assertFalse($reader->send()->result());

    // An object whose hold has ended holds nothing, so it may acquire. Its old hold is not the new one.
    assertTrue($admin->tryAcquire());
    $admin->forceRelease();
    $next = new RsLock('job', backend: $dsn);
    $next->acquire();
    assertSame([false, true], [$admin->release(), $next->release()]);
});
echo "ok\n";
?>
--EXPECT--
ok
