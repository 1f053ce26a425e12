--TEST--
The lock table starts small, grows to max_size, and keeps room for bound holds
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Takes locks until one is refused for lack of room, or it has that many. */
$fill = function (string $dsn, string $prefix, int $most, bool $detached = false) {
    $held = [];
    try {
        while (count($held) < $most) {
            $lock = new RsLock($prefix . count($held), detached: $detached, backend: $dsn);
            assertTrue($lock->tryAcquire());
            $held[] = $lock;
        }
    } catch (RsFullException $full) {
        assertContains('max_size', $full->getMessage());
    }
    return $held;
};

$dsn = shmDsn();
foreach ([1, 100, 400, 1024] as $length) {
    assertTrue(canAcquire($dsn, str_repeat('x', $length)));
    assertSame(1, count($fill($dsn, str_repeat('y', $length - 1), 1, detached: true)));
}
assertBetween(1, 400_000, lockTableBytes($dsn), 'memory of a new table');
assertBetween(1, 400_000, filesize(folderOf($dsn) . '/locks'), 'length of a new table');

// The option is a hint, and no limit.
assertSame(1_000, count($fill(shmDsn() . '?locks=1', 'order:', 1_000)));
assertSame(1_000, count($fill(shmDsn() . '?locks=1000000', 'order:', 1_000)));

$dsn = shmDsn() . '?max_size=2M';
$held = $fill($dsn, 'order:', 100_000);
$capacity = count($held);
assertBetween(1_000, 99_999, $capacity, 'holds');
assertBetween(1, (2 << 20) + 16_384, lockTableBytes($dsn), 'memory at the limit');
assertThrows(RsFullException::class, fn () => canAcquire($dsn, "order:$capacity"));
array_map(fn (RsLock $lock) => assertTrue($lock->release()), $held);

// The room that a dead process took comes back.
spawn(function () use ($dsn, $capacity) {
    for ($i = 0; $i < $capacity * 0.8; $i++) {
        $held[$i] = new RsLock("dead:$i", backend: $dsn);
        $held[$i]->acquire();
    }
    say('held');
    hear();
})->expect('held')->kill();
assertBetween($capacity * 0.8, 99_999, count($fill($dsn, 'order:', 100_000)), 'holds');

// However a pile of detached holds is made, and however often it is refused, bound holds find room.
$dsn = shmDsn() . '?max_size=2M';
$refusals = 0;
for ($i = 0; $refusals < 300; $i++) {
    $name = str_pad("job:$i", $i % 4 === 0 ? 100 : 0);
    assertTrue(canAcquire($dsn, $name));
    try {
        assertTrue((new RsLock($name, detached: true, backend: $dsn))->tryAcquire(shared: $i % 3 === 0));
    } catch (RsFullException) {
        $refusals++;
    }
}
assertSame(300, count($fill($dsn, 'checkout:', 300)));
assertSame(50, count($fill($dsn, str_repeat('checkout:', 10), 50)));
$holder = spawnHolder($dsn, 'checkout');
$waiter = spawnWaiter($dsn, 'checkout');
assertTrue($holder->send()->result() && $waiter->expect('held')->send()->result());

// Other files can pass max_size, as atomics do. Locks keep their room, and no more.
$dsn = shmDsn();
(new RsAtomic('visits', backend: $dsn))->add(1);
file_put_contents(folderOf($dsn) . '/ballast', str_repeat('x', 17 << 20));
assertSame(1_000, count($fill("$dsn?max_size=16M", 'order:', 1_000)));
assertBetween(1_000, 9_999, count($fill("$dsn?max_size=16M", 'order:', 10_000)), 'holds');
echo "ok\n";
?>
--EXPECT--
ok
