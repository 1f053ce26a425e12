--TEST--
Cloning, serializing and constructing twice never duplicate or drop a hold
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();

    $clone = clone $lock;
    assertSame([false, true], [$clone->isHeld(), $clone->isLocked()]);
    assertSame([false, false], [$clone->tryAcquire(), $clone->release()]);
    unset($clone);
    assertTrue($lock->isHeld());

    assertThrows(Exception::class, fn () => serialize($lock), 'RsLock');
    assertThrows(Exception::class, fn () => unserialize('O:6:"RsLock":0:{}'), 'RsLock');
    assertThrows(Error::class, fn () => $lock->__construct('other', backend: $dsn));
    assertTrue($lock->release());

    $lock->synchronized(function (RsLock $lock) use ($dsn) {
        assertThrows(Error::class, fn () => $lock->__construct('other', backend: $dsn));
        assertFalse(canAcquire($dsn, 'job'));
    });

    $clone = clone $lock;
    assertTrue($clone->tryAcquire());
    assertFalse($lock->tryAcquire());
    assertContains('RsLock', print_r($clone, true));
});

assertThrows(ReflectionException::class, (new ReflectionClass(RsLock::class))->newInstanceWithoutConstructor(...));
echo "ok\n";
?>
--EXPECT--
ok
