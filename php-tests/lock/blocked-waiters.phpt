--TEST--
A waiter blocks in the kernel on shm and flock://, and leaves nothing there once it is not waiting
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Returns once the kernel has this many blocked requests for a lock on the file. */
function awaitRequests(string $file, int $count): void
{
    clearstatcache();
    $request = '/-> .* [0-9a-f]+:[0-9a-f]+:' . fileinode($file) . ' /';
    eventually(fn () => preg_match_all($request, file_get_contents('/proc/locks')) === $count, "$count requests");
}

foreach (['locks' => shmDsn(), 'job.lock' => flockDsn() . '?keep=1'] as $file => $dsn) {
    $file = folderOf($dsn) . "/$file";

    $holder = spawnHolder($dsn, 'job');
    $waiter = spawnWaiter($dsn, 'job');
    awaitRequests($file, 1);
    $holder->kill();
    $holder = $waiter->expect('held');
    awaitRequests($file, 0);

    // A stopped waiter is not given the lock.
    $waiter = spawnWaiter($dsn, 'job');
    awaitRequests($file, 1);
    $waiter->stop();
    awaitRequests($file, 0);
    $holder->kill();
    eventually(fn () => canAcquire($dsn, 'job'));
    $holder = $waiter->resume()->expect('held');

    // Nor is one that runs a signal handler, or the child that the handler forks.
    $waiter = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        pcntl_async_signals(true);
        pcntl_signal(SIGUSR1, function () {
            if (pcntl_fork() === 0) {
                throw new DomainException();
            }
            pcntl_wait($status);
            say(pcntl_wtermsig($status));
            hear();
        });
        try {
            return $lock->tryAcquire(PATIENCE);
        } catch (DomainException) {
            posix_kill(getmypid(), $lock->tryAcquire(0.02) ? SIGTERM : SIGKILL);
        }
    });
    awaitRequests($file, 1);
    assertSame(SIGKILL, (int) $waiter->signal(SIGUSR1)->number());
    $holder->kill();
    eventually(fn () => canAcquire($dsn, 'job'));
    assertTrue($waiter->send()->result());

    // Waits that time out leave no request, thread or descriptor.
    $holder = spawnHolder($dsn, 'job');
    $waiter = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->isLocked();
        $lock->tryAcquire();
        $usage = fn () => [openDescriptors(), count(filesIn('/proc/self/task'))];
        $mappings = fn () => count(file('/proc/self/maps'));
        [$before, $mapped] = [$usage(), $mappings()];
        for ($i = 0; $i < 100; $i++) {
            assertFalse($lock->tryAcquire(0.005));
        }
        eventually(fn () => $usage() === $before, 'the threads to end');
        assertBetween(0, 30, $mappings() - $mapped, 'new mappings, where each stack is two');
        say('gave up');
        hear();
    })->expect('gave up');
    awaitRequests($file, 0);
    assertTrue($holder->send()->result());
    assertTrue(canAcquire($dsn, 'job'));
}

// A semaphore's waiter watches each holder, since any one's death makes room.
$dsn = shmDsn();
$holders = array_map(fn () => spawnPermitHolder($dsn, 'pool', 3), range(1, 3));
$waiter = spawnPermitWaiter($dsn, 'pool', 3);
awaitRequests(folderOf($dsn) . '/locks', 3);
$holders[1]->kill();
$waiter->expect('held');
awaitRequests(folderOf($dsn) . '/locks', 0);

// A waiter leaves a file that was deleted, though the plain flock() on it never ends.
$folder = tempFolder();
flock($plain = fopen("$folder/job.lock", 'ce'), LOCK_EX);
$waiter = spawnWaiter("flock://$folder?keep=1", 'job');
awaitRequests("$folder/job.lock", 1);
unlink("$folder/job.lock");
$waiter->expect('held');
echo "ok\n";
?>
--EXPECT--
ok
