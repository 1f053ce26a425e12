--TEST--
A process that can no longer open the lock table still grows it, and follows its growth
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become another user');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$daemon = spawn(function () use ($dsn) {
    assertTrue(canAcquire($dsn, 'job'));
    becomeUser('nobody');
    for ($i = 0; $i < 1_000; $i++) {
        $held[$i] = new RsLock("order:$i", backend: $dsn);
        $held[$i]->acquire();
    }
    say('held');
    hear();
    return [canAcquire($dsn, 'job:4999'), canAcquire($dsn, 'job:5000'), $held[999]->release()];
})->expect('held');

for ($i = 0; $i < 5_000; $i++) {
    (new RsLock("job:$i", detached: true, backend: $dsn))->acquire();
}
assertFalse(canAcquire($dsn, 'order:999'));
assertSame([false, true, true], $daemon->send()->result());
echo "ok\n";
?>
--EXPECT--
ok
