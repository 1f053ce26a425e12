--TEST--
100,000 detached holds fit with default settings, and their memory is used again
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$bound = new RsLock('bound', backend: $dsn);
$bound->acquire();
// Opened while the file is small, and used once it has grown.
$early = spawn(function () use ($dsn) {
    $lock = new RsLock('job:99999', backend: $dsn);
    say($lock->isLocked() ? 'locked' : 'free');
    hear();
    return [$lock->tryAcquire(), $lock->holders()[0]['owner']];
})->expect('free');

// Two processes grow the table at once, and race for the first 5,000 names.
$take = function () use ($dsn) {
    $parity = (int) hear();
    for ($i = 0, $taken = 0; $i < 100_000; $i++) {
        if ($i < 5_000 || $i % 2 === $parity) {
            $taken += (int) (new RsLock("job:$i", detached: true, owner: "owner $i", backend: $dsn))->tryAcquire();
        }
    }
    return $taken;
};
[$one, $other] = [spawn($take)->send('0'), spawn($take)->send('1')];
assertSame(100_000, $one->result() + $other->result());
assertSame([false, 'owner 99999'], $early->send()->result());
assertSame([true, false], [$bound->isHeld(), canAcquire($dsn, 'bound')]);
assertTrue(canAcquire($dsn, 'another'));
assertBetween(1, 80e6, lockTableBytes($dsn), 'memory');
for ($i = 0; $i < 100_000; $i += 97) {
    assertTrue((new RsLock("job:$i", detached: true, owner: "owner $i", backend: $dsn))->release());
    assertSame([true, false], [canAcquire($dsn, "job:$i"), canAcquire($dsn, 'job:' . ($i + 1))]);
}

$pile = function (string $dsn, string $prefix, ?float $ttl = null) {
    $locks = array_map(fn (int $i) => new RsLock("$prefix:$i", $ttl, true, backend: $dsn), range(1, 2_000));
    array_map(fn (RsLock $lock) => assertTrue($lock->tryAcquire()), $locks);
    return $locks;
};
$dsn = shmDsn() . '?locks=64';
array_map(fn (RsLock $lock) => assertTrue($lock->release()), $pile($dsn, 'first'));
$memory = lockTableBytes($dsn);
foreach (range(1, 3) as $round) {
    array_map(fn (RsLock $lock) => assertTrue($lock->release()), $pile($dsn, "released $round"));
    array_map(fn (RsLock $lock) => assertTrue($lock->refresh(0.000001)), $pile($dsn, "expired $round", 600));
}
// A later pile may need one more level than the first, by chance.
assertBetween($memory, $memory * 1.7, lockTableBytes($dsn), 'memory after seven piles');
echo "ok\n";
?>
--EXPECT--
ok
