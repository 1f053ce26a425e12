--TEST--
A rival that re-locks in a tight loop starves nobody, and readers do not starve a writer
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('fair', function (string $dsn) {
    // It holds nearly all the time, so a waiter that merely retries would hardly ever find the lock free.
    $rival = spawn(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        say('looping');
        while (true) {
            time_nanosleep(0, 2_000_000);
            $lock->release();
            $lock->acquire();
        }
    })->expect('looping');
    $lock = new RsLock('job', backend: $dsn);
    for ($i = 0; $i < 10; $i++) {
        eventually($lock->isLocked(...), 'the rival to hold again');
        assertTrue($lock->tryAcquire(PATIENCE) && $lock->release());
    }
    $rival->kill();

    // Once a writer has waited, new readers queue behind it; otherwise overlapping readers would keep it out for ever.
    $reader = spawnHolder($dsn, 'doc', shared: true);
    $writer = spawnWaiter($dsn, 'doc');
    eventually(fn () => !canAcquire($dsn, 'doc', shared: true), 'new readers to be held back');
    $lateReader = spawnWaiter($dsn, 'doc', shared: true);
    assertTrue($reader->send()->result());
    $writer->expect('held');

    // Writers do not starve that reader either.
    $lateWriter = spawnWaiter($dsn, 'doc');
    assertTrue($writer->send()->result());
    $lateWriter->send();
    $lateReader->expect('held');
    assertTrue($lateReader->send()->result());
    assertTrue($lateWriter->expect('held')->result());

    // A writer that died while waiting holds no reader back.
    spawnHolder($dsn, 'doc', shared: true);
    $writer = spawnWaiter($dsn, 'doc');
    eventually(fn () => !canAcquire($dsn, 'doc', shared: true), 'new readers to be held back');
    $writer->kill();
    eventually(fn () => canAcquire($dsn, 'doc', shared: true), 'readers to be let in again');
});
echo "ok\n";
?>
--EXPECT--
ok
