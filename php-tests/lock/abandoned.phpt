--TEST--
wasAbandoned() tells a killed or crashed holder from one that let go
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('abandoned', function (string $dsn) {
    $nextSees = fn () => (new RsLock('job', backend: $dsn))->synchronized(fn (RsLock $l) => $l->wasAbandoned());
    assertTrue($nextSees() !== true, 'a new name');

    $endings = ['release' => false, 'exit' => false, 'fatal error' => true, 'SIGKILL' => true];
    foreach ($endings as $ending => $abandoned) {
        $holder = spawn(function () use ($dsn) {
            $lock = new RsLock('job', backend: $dsn);
            $lock->acquire();
            say('held');
            match (hear()) {
                'release' => $lock->release(),
                'exit' => exit(3),
                'fatal error' => str_repeat('x', 1 << 30),
                'SIGKILL' => posix_kill(getmypid(), SIGKILL),
            };
        }, ['memory_limit' => '32M']);
        $holder->expect('held')->send($ending)->wait();

        // Looking does not use the news up.
        assertFalse((new RsLock('job', backend: $dsn))->isLocked());
        assertSame($abandoned, $nextSees(), "after $ending");
        assertFalse($nextSees(), "the second hold after $ending");
    }

    spawnHolder($dsn, 'job', shared: true)->kill();
    assertFalse($nextSees(), 'after a killed reader');

    $holder = spawnHolder($dsn, 'job');
    $waiter = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        return $lock->wasAbandoned();
    });
    awaitWaiters($dsn, 'job', 1);
    $holder->kill();
    assertTrue($waiter->result(), 'a waiter');
});
echo "ok\n";
?>
--EXPECT--
ok
