--TEST--
Old and new never hold one lock together, wherever the old is stopped or the migration is killed
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
skipUnlessRuns('strace -o /dev/null true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// Stopped at a random instruction: often between its check of the header and its swap.
foreach (range(1, 12) as $round) {
    scoped(function () use ($round) {
        [$dsn, $detached] = [shmDsn() . '?locks=64', $round % 2 === 0];
        $taken = tempFolder();
        $loop = function () use ($dsn, $detached, $taken) {
            $number = hear();
            $lock = new RsLock("job:$number", detached: $detached, backend: $dsn);
            assertTrue($lock->tryAcquire() && $lock->release());
            say('running');
            try {
                while (true) {
                    assertFalse($lock->tryAcquire() && file_exists("$taken/$number"), 'two holders');
                    $lock->release();
                }
            } catch (RsBackendException) {
                return true;
            }
        };
        $old = array_map(fn (int $it) => spawnReleased($loop)->send("$it")->expect('running')->stop(), range(0, 2));

        foreach ($old as $number => $process) {
            $lock = new RsLock("job:$number", backend: $dsn);
            $isTaken = $lock->tryAcquire();
            $isTaken && touch("$taken/$number");
            assertTrue($process->resume()->result());
            // What the old process had detached, it could no longer release.
            assertSame($isTaken || !$detached, $isTaken ? $lock->isHeld() : $lock->tryAcquire());
        }
    });
}

// Killed before each system call that changes a file. `scripts/prove steps` does so before each store.
foreach (['fallocate', 'linkat', 'renameat,renameat2', 'unlinkat'] as $calls) {
    for ($nth = 1, $wasKilled = true; $wasKilled; $nth++) {
        $wasKilled = scoped(function () use ($calls, $nth) {
            $dsn = shmDsn() . '?locks=64';
            $old = spawnReleased(function () use ($dsn) {
                $locks = [new RsLock('bound', backend: $dsn), new RsLock('detached', 600, true, 'me', $dsn)];
                array_map(fn (RsLock $lock) => $lock->acquire(), $locks);
                say($locks[1]->fence());
                hear();
                // This goes through, or is refused. Either way the hold stays.
                try {
                    $locks[1]->refresh();
                } catch (RsBackendException) {
                }
                say('done');
                hear();
            });
            $token = (int) $old->line();
            $strace = ['strace', '-o', '/dev/null', '-e', "inject=$calls:signal=KILL:when=$nth"];
            $status = spawn(fn () => canAcquire($dsn, 'other'), under: $strace)->wait();

            $old->send()->expect('done');
            assertSame([false, false], [canAcquire($dsn, 'bound'), canAcquire($dsn, 'detached')]);
            $detached = new RsLock('detached', null, true, 'me', $dsn);
            assertSame([$token, true], [$detached->fence(), $detached->release()]);
            $old->kill();
            assertTrue(spawn(fn () => canAcquire($dsn, 'bound') && canAcquire($dsn, 'detached'))->result());
            assertSame(['locks'], filesIn(folderOf($dsn)));
            return $status !== 0;
        });
    }
}
echo "ok\n";
?>
--EXPECT--
ok
