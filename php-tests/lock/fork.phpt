--TEST--
A forked child neither releases its parent's lock nor keeps it alive, also across exec()
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $parent = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        $actions = [
            fn () => null,
            fn () => assertSame([false, true, false], [$lock->isHeld(), $lock->isLocked(), $lock->release()]),
            // The parent is another process, so this is a wait like any other.
            fn () => assertThrows(RsTimeoutException::class, fn () => $lock->acquire(0.01)),
            fn () => assertTrue(canAcquire($dsn, 'own job')),
            fn () => pcntl_exec('/bin/true'),
        ];
        foreach ($actions as $action) {
            if (pcntl_fork() === 0) {
                $action();
                exit(0);
            }
            pcntl_wait($status);
            assertSame([0, true, false], [$status, $lock->isHeld(), canAcquire($dsn, 'job')]);
        }

        // The child can wait on the object that it inherited, and its hold is then its own.
        if (($pid = pcntl_fork()) === 0) {
            $lock->acquire();
            posix_kill(getmypid(), SIGSTOP);
        }
        assertTrue($lock->release());
        pcntl_wait($status, WUNTRACED);
        assertThrows(RsTimeoutException::class, fn () => $lock->acquire(0.01));
        killProcess($pid);
        $lock->acquire();
        return $lock->release();
    });
    assertTrue($parent->result());

    foreach (['fork', 'fork and exec', 'proc_open'] as $how) {
        $parent = spawn(function () use ($dsn, $how) {
            $lock = new RsLock('job', backend: $dsn);
            $lock->acquire();
            $command = ['/bin/sh', '-c', 'echo $$; read line'];
            if ($how === 'proc_open') {
                $process = proc_open($command, [], $pipes);
            } elseif (pcntl_fork() === 0) {
                $how === 'fork' ? say(getmypid()) : pcntl_exec($command[0], array_slice($command, 1));
                hear();
            }
            time_nanosleep(600, 0);
        });
        $orphan = (int) $parent->number();
        $waiter = spawnWaiter($dsn, 'job');
        $parent->kill();
        assertTrue($waiter->expect('held')->send()->result(), $how);
        assertTrue(processState($orphan) !== null, 'the child lives');
        killProcess($orphan);
    }

    // A holder that becomes another program holds no more.
    spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        pcntl_exec('/bin/sh', ['-c', 'echo replaced; read line']);
    })->expect('replaced');
    eventually(fn () => canAcquire($dsn, 'job'), 'the hold to end');

    // Children do not repeat each other's random owners.
    $forker = spawn(function () use ($dsn) {
        (new RsLock('job', backend: $dsn))->owner();
        pcntl_fork();
        say(bin2hex((new RsLock('job', backend: $dsn))->owner()));
        exit(0);
    });
    assertTrue($forker->line() !== $forker->line());
});
echo "ok\n";
?>
--EXPECT--
ok
