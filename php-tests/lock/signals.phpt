--TEST--
Signal handlers run during a wait, and one that throws ends it, with and without SA_RESTART
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $holder = spawnHolder($dsn, 'job');

    foreach ([true, false] as $restart) {
        foreach (['acquire', 'tryAcquire'] as $method) {
            $waiter = spawn(function () use ($dsn, $restart, $method) {
                $lock = new RsLock('job', backend: $dsn);
                $lock->isLocked();
                pcntl_async_signals(true);
                pcntl_signal(SIGTERM, fn () => throw new DomainException('stop'), $restart);
                pcntl_signal(SIGUSR1, function () use ($lock) {
                    assertThrows(Error::class, fn () => $lock->tryAcquire(), 'waiting');
                    assertSame([false, false], [$lock->isHeld(), $lock->release()]);
                    say('handled');
                }, $restart);

                say('waiting');
                assertThrows(DomainException::class, fn () => $lock->$method(INF), 'stop');
                return [$lock->isHeld(), $lock->tryAcquire()];
            });
            $waiter->expect('waiting')->awaitSleep()->signal(SIGUSR1)->expect('handled');
            assertSame([false, false], $waiter->awaitSleep()->signal(SIGTERM)->result());
        }
    }

    // A stream of signals neither cuts a timeout short nor starts it again.
    $waiter = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        pcntl_async_signals(true);
        pcntl_signal(SIGWINCH, fn () => null, false);
        say('waiting');
        $start = now();
        assertFalse($lock->tryAcquire(0.2));
        return now() - $start;
    })->expect('waiting');
    eventually(fn () => processState($waiter->signal(SIGWINCH)->pid) === null, 'the timeout');
    assertBetween(0.2, INF, $waiter->result(), 'wait');

    $exiting = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->isLocked();
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => exit(3));
        say('waiting');
        $lock->acquire();
    });
    assertSame(3, $exiting->expect('waiting')->awaitSleep()->signal(SIGTERM)->wait());

    assertTrue($holder->send()->result());
    assertTrue(canAcquire($dsn, 'job'), 'the interrupted waiters left nothing');
});
echo "ok\n";
?>
--EXPECT--
ok
