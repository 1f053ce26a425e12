--TEST--
sysv:// with key= shares the semaphore of sem_get(), whoever comes first
--EXTENSIONS--
sysvsem
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach (['ours first', 'theirs first'] as $order) {
    $key = sysvKey();
    $dsn = sprintf($order === 'ours first' ? 'sysv://?key=%d' : ' SYSV://app/?key=0x%X ', $key);
    $ours = new RsSemaphore('any name', 2, backend: $dsn);
    $order === 'ours first' && $ours->acquire();
    $theirs = spawn(function () use ($key) {
        $semaphore = sem_get($key, 2);
        while (hear() === 'try') {
            say((int) sem_acquire($semaphore, true));
        }
        say((int) sem_acquire($semaphore));
        hear();
    })->send('try')->expect('1');
    $order === 'ours first' || $ours->acquire();

    $theirs->send('try')->expect('0');
    assertSame(0, $ours->available(), $order);
    $theirs->send('wait')->awaitSleep();
    assertTrue($ours->release());
    $theirs->expect('1');
    assertFalse($ours->tryAcquire(0.01), $order);

    $waiter = spawnPermitWaiter($dsn, 'another name', 2, 2);
    $theirs->kill();
    $waiter->expect('held')->kill();
    // With no user left, the next one sets the limit.
    assertSame(0, (new RsSemaphore('x', 5, backend: $dsn))->synchronized(fn ($it) => $it->available(), permits: 5));
}
assertThrows(ValueError::class, fn () => new RsSemaphore('x', backend: 'sysv://?key=0'), 'key');
echo "ok\n";
?>
--EXPECT--
ok
