--TEST--
A stopped holder is never robbed; a killed holder or waiter holds nobody up
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock instant', function (string $dsn) {
    $lock = new RsLock('job', backend: $dsn);

    $holder = spawnHolder($dsn, 'job')->stop();
    $waiter = spawnWaiter($dsn, 'job');
    assertFalse($lock->tryAcquire(0.3));
    assertTrue($holder->resume()->send()->result());
    $waiter->expect('held')->stop()->kill();
    assertFalse($lock->isLocked());
    assertTrue(canAcquire($dsn, 'job'));

    // Killing a waiter frees nothing, and the one behind it takes over the watch on the holder.
    $holder = spawnHolder($dsn, 'job');
    [$first, $second] = [spawnWaiter($dsn, 'job'), spawnWaiter($dsn, 'job')];
    $first->kill();
    assertFalse($lock->tryAcquire(0.05));
    $holder->kill();
    $second->expect('held');

    // Nor does a stopped waiter keep a free lock from the others.
    $stopped = spawnWaiter($dsn, 'job');
    assertFalse($lock->tryAcquire(0.05));
    $stopped->stop();
    assertTrue($second->send()->result());
    assertTrue($lock->tryAcquire(PATIENCE) && $lock->release());
    assertTrue($stopped->resume()->expect('held')->send()->result());

    // However many see the same death, one takes over.
    $holder = spawnHolder($dsn, 'job');
    $inside = tempPath();
    $enter = function () use ($dsn, $inside) {
        $lock = new RsLock('job', backend: $dsn);
        say('waiting');
        return $lock->synchronized(fn () => mkdir($inside) && time_nanosleep(0, 5_000_000) && rmdir($inside));
    };
    $waiters = array_map(fn () => spawn($enter)->expect('waiting')->awaitSleep(), range(1, 5));
    $holder->kill();
    array_map(fn ($waiter) => assertTrue($waiter->result()), $waiters);
});
echo "ok\n";
?>
--EXPECT--
ok
