--TEST--
Memory stays flat over every kind of operation, failed ones included
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('rsipc.backend', shmDsn());
$busy = new RsLock('busy', detached: true);
$busy->acquire();

$round = function (int $i) {
    $lock = new RsLock("order:$i", 1000, owner: "owner $i");
    $lock->synchronized(fn () => [$lock->fence(), $lock->refresh(), $lock->holders(), $lock->owner(), clone $lock]);
    RsLock::synchronizedAll([$lock, new RsLock('other')], fn () => str_repeat('x', $i % 100));
    $detached = new RsLock("order:$i", detached: true);
    $detached->acquire(shared: true);
    $detached->upgrade();
    $detached->release();

    $rival = new RsLock('busy');
    assertThrows(RsTimeoutException::class, fn () => $rival->acquire(0));
    assertThrows(ValueError::class, fn () => new RsLock("order:$i", -1));
    assertThrows(RsLockLostException::class, fn () => $lock->synchronized(fn () => [$lock->forceRelease(), $i]));
    assertThrows(DomainException::class, fn () => $lock->synchronized(fn () => throw new DomainException()));
};
$usage = function (int $from, int $to) use ($round) {
    for ($i = $from; $i < $to; $i++) {
        $round($i);
    }
    gc_collect_cycles();
    return ['php' => memory_get_usage(), 'all' => privateMemory()];
};

$before = $usage(0, 1_000);
$after = $usage(1_000, 11_000);
// The smallest leak in each round, 8 bytes of PHP's or 32 of malloc's, would exceed these.
assertBetween(-INF, 8_000, $after['php'] - $before['php'], "growth of PHP's heap");
assertBetween(-INF, 200_000, $after['all'] - $before['all'], 'growth of the process');
echo "ok\n";
?>
--EXPECT--
ok
