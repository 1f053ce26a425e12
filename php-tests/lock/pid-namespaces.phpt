--TEST--
Holder and waiter with equal pids in different PID namespaces are told apart
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to make PID namespaces');
skipUnlessRuns('unshare --pid --fork true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock instant', function (string $dsn) {
    $contend = function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->isLocked();
        say(getmypid());
        $lock->acquire();
        say('held');
        hear();
        return $lock->release();
    };
    $start = fn () => spawn($contend, under: ['unshare', '--pid', '--fork', '--kill-child'])->expect('1');
    $lock = new RsLock('job', backend: $dsn);

    $holder = $start()->expect('held');
    $start()->awaitSleep()->kill();
    assertFalse($lock->tryAcquire(0.1), "the waiter's death is not the holder's");

    $waiter = $start()->awaitSleep();
    assertTrue($holder->send()->result());
    $waiter->expect('held');

    $next = $start()->awaitSleep();
    $waiter->kill();
    assertTrue($next->expect('held')->send()->result());

    // From inside, this process has no pid at all, and is alive all the same.
    $lock->acquire();
    $waiter = $start()->awaitSleep();
    assertFalse(spawn(fn () => canAcquire($dsn, 'job'), under: ['unshare', '--pid', '--fork'])->result());
    assertTrue($lock->release());
    assertTrue($waiter->expect('held')->send()->result());
});
echo "ok\n";
?>
--EXPECT--
ok
