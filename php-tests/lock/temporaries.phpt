--TEST--
A bound hold on a temporary object is refused, since it would protect nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $make = fn () => new RsLock('job', backend: $dsn);
    assertThrows(Error::class, fn () => (new RsLock('job', backend: $dsn))->tryAcquire(), 'temporary');
    assertThrows(Error::class, fn () => $make()->acquire(), 'temporary');
    assertFalse($make()->isLocked());

    assertTrue($make()->synchronized(fn (RsLock $lock) => $lock->isHeld()));

    $service = new stdClass();
    $service->lock = $make();
    assertTrue($service->lock->tryAcquire() && $service->lock->release());
    $list = [$make()];
    assertTrue($list[0]->tryAcquire() && $list[0]->release());
    assertTrue(($assigned = $make())->tryAcquire() && $assigned->release());
    $pair = [$make(), 'tryAcquire'];
    assertTrue($pair() && $pair[0]->release());

    $onlyKeeper = $make()->tryAcquire(...);
    assertTrue($onlyKeeper());
    assertTrue($make()->isLocked());
    unset($onlyKeeper);
    assertFalse($make()->isLocked());
});

onEachBackend('detached', function (string $dsn) {
    assertTrue((new RsLock('job', detached: true, backend: $dsn))->tryAcquire());
    assertFalse(canAcquire($dsn, 'job'));
});
echo "ok\n";
?>
--EXPECT--
ok
