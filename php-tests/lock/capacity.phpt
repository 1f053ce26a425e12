--TEST--
A full lock segment says how to raise its capacity, and recovers
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$fill = function (string $dsn, int $most) {
    $held = [];
    try {
        while (count($held) < $most) {
            $lock = new RsLock('order:' . count($held), backend: $dsn);
            $lock->acquire();
            $held[] = $lock;
        }
    } catch (RsFullException $full) {
        assertContains('locks=', $full->getMessage());
    }
    return $held;
};

$dsn = shmDsn() . '?locks=64';
$held = $fill($dsn, 10_000);
$capacity = count($held);
assertBetween(64, 9_999, $capacity, 'holds');
assertThrows(RsFullException::class, fn () => canAcquire($dsn, "order:$capacity"));
array_map(fn (RsLock $lock) => assertTrue($lock->release()), $held);

// The room that a dead process took comes back.
spawn(function () use ($dsn) {
    for ($i = 0; $i < 64; $i++) {
        $held[$i] = new RsLock("dead:$i", backend: $dsn);
        $held[$i]->acquire();
    }
    say('held');
    hear();
})->expect('held')->kill();
assertBetween(64, 9_999, count($fill($dsn, 10_000)), 'holds');

$default = shmDsn();
assertSame(16_384, count($fill($default, 16_384)));
assertBetween(1, 8e6, filesize(folderOf($default) . '/locks'), 'size of the default segment');
echo "ok\n";
?>
--EXPECT--
ok
