--TEST--
A detached hold outlives its object and process, and belongs to its owner
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('detached', function (string $dsn) {
    $restore = fn (?string $owner) => new RsLock('job', detached: true, owner: $owner, backend: $dsn);

    $owner = spawn(function () use ($dsn) {
        $lock = new RsLock('job', detached: true, backend: $dsn);
        $lock->acquire();
        return $lock->owner();
    })->result();
    assertFalse(canAcquire($dsn, 'job'));

    foreach ([$restore('stranger'), $restore(null), new RsLock('job', owner: $owner, backend: $dsn)] as $other) {
        assertSame([false, false, false], [$other->isHeld(), $other->refresh(1000), $other->release()]);
    }
    assertFalse($restore($owner)->tryAcquire(), 'not re-entrant for its owner');
    assertTrue($restore($owner)->isHeld());
    assertTrue($restore($owner)->refresh(1000));
    assertBetween(900, 1000, $restore($owner)->holders()[0]['ttl']);

    $waiter = spawnWaiter($dsn, 'job');
    assertSame([true, false], [$restore($owner)->release(), $restore($owner)->release()]);
    assertTrue($waiter->expect('held')->send()->result());

    // Nor does SIGKILL end one. Owners are binary, and the last of 255 bytes counts.
    $owner = str_repeat("\0\xff", 127);
    spawn(function () use ($dsn, $owner) {
        (new RsLock('job', detached: true, owner: "{$owner}a", backend: $dsn))->acquire();
        say('held');
        hear();
    })->expect('held')->kill();
    assertFalse($restore(null)->tryAcquire(0.05));
    assertSame([false, true], [$restore("{$owner}b")->release(), $restore("{$owner}a")->release()]);

    // The object that acquired sees a release from elsewhere.
    $first = $restore('a');
    $first->acquire();
    assertTrue($restore('a')->release());
    assertSame([false, false], [$first->isHeld(), $first->release()]);

    // Each owner's shared hold is its own.
    $restore('a')->acquire(shared: true);
    $restore('b')->acquire(shared: true);
    assertSame([true, false], [$restore('a')->release(), canAcquire($dsn, 'job')]);
    assertSame([true, true], [$restore('b')->release(), canAcquire($dsn, 'job')]);

    // An owner's token does not reach a bound hold.
    $bound = new RsLock('job', owner: 'a', backend: $dsn);
    $bound->acquire();
    assertSame([false, false, true], [$restore('a')->isHeld(), $restore('a')->release(), $bound->release()]);
});
echo "ok\n";
?>
--EXPECT--
ok
