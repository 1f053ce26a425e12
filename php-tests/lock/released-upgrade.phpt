--TEST--
An upgrade() of the released build never passes a detached reader while its table is taken over
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$upgrader = function (string $dsn, ?float $timeout) {
    return spawnReleased(function () use ($dsn, $timeout) {
        // With many readers, much of an attempt is spent looking at them.
        for ($i = 0; $i < 100; $i++) {
            (new RsLock('job', detached: true, backend: $dsn))->acquire(shared: true);
        }
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire(shared: true);
        say('upgrading');
        try {
            while (!$lock->upgrade($timeout)) {
                continue;
            }
            return 'exclusive';
        } catch (RsException) {
            return 'refused';
        }
    }, ['error_log' => '/dev/null'])->expect('upgrading');
};

// Stopped at a random instruction, it may have read the slot's head and not yet the readers.
foreach (range(1, 12) as $round) {
    scoped(function () use ($upgrader) {
        $dsn = shmDsn() . '?locks=256';
        $old = $upgrader($dsn, 0.0001);
        usleep(random_int(1_000, 5_000));
        $old->stop();
        try {
            assertFalse(canAcquire("$dsn&timeout=0.02", 'job'));
        } catch (RsTimeoutException $timeout) {
            assertContains('upgrade()', $timeout->getMessage());
        }
        assertSame('refused', $old->resume()->result());
        assertSame(100, count((new RsLock('job', backend: $dsn))->holders()));
    });
}

// One that runs is waited for, and a dead one is not.
$dsn = shmDsn() . '?locks=256';
$old = $upgrader($dsn, null)->awaitSleep();
assertTrue(canAcquire("$dsn&timeout=" . PATIENCE, 'other'));
assertSame('refused', $old->result());
$dsn = shmDsn() . '?locks=256';
$upgrader($dsn, null)->awaitSleep()->kill();
assertTrue(canAcquire($dsn, 'other'));
echo "ok\n";
?>
--EXPECT--
ok
