--TEST--
An exclusive hold excludes every other object, and ends at release() or with its object
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $lock = new RsLock('job', owner: 'me', backend: $dsn);
    $rival = new RsLock('job', owner: 'me', backend: $dsn);
    assertSame([false, false, false], [$lock->isHeld(), $lock->isLocked(), $lock->release()]);

    assertSame(null, $lock->acquire());
    assertSame([true, true], [$lock->isHeld(), $lock->isLocked()]);
    assertSame([false, true], [$rival->isHeld(), $rival->isLocked()]);
    assertFalse($rival->tryAcquire(), 'the same process and owner');
    assertFalse($rival->tryAcquire(shared: true));
    assertFalse($rival->release(), "releasing someone else's hold");
    assertFalse(spawn(fn () => canAcquire($dsn, 'job'))->result());
    assertTrue(canAcquire($dsn, 'other job'));

    assertThrows(Error::class, fn () => $lock->acquire(), 'already');
    assertThrows(Error::class, fn () => $lock->tryAcquire(), 'already');
    assertThrows(Error::class, fn () => $lock->synchronized(fn () => fail('ran')), 'already');
    assertTrue($lock->isHeld());

    assertSame([true, false], [$lock->release(), $lock->release()]);
    assertSame([false, false], [$lock->isHeld(), $lock->isLocked()]);
    assertTrue($lock->tryAcquire(), 'the object can be used again');

    $waiter = spawnWaiter($dsn, 'job');
    unset($lock);
    assertTrue($waiter->expect('held')->send()->result());

    $cycle = new stdClass();
    $cycle->self = $cycle;
    $cycle->lock = new RsLock('job', backend: $dsn);
    $cycle->lock->acquire();
    unset($cycle);
    gc_collect_cycles();
    assertFalse($rival->isLocked());

    assertSame('me', $rival->owner());
    $anonymous = new RsLock('job', backend: $dsn);
    assertBetween(16, 255, strlen($anonymous->owner()), 'length of a random owner');
    assertSame($anonymous->owner(), $anonymous->owner());
    assertTrue($anonymous->owner() !== (new RsLock('job', backend: $dsn))->owner());
});
echo "ok\n";
?>
--EXPECT--
ok
