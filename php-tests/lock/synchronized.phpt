--TEST--
synchronized() releases whatever happens, and the callback's exception wins
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $lock = new RsLock('job', backend: $dsn);
    $seen = $lock->synchronized(fn (...$arguments) => [$arguments, $lock->isHeld(), canAcquire($dsn, 'job', true)]);
    assertSame([[$lock], true, false], $seen);
    assertTrue($lock->synchronized(fn () => canAcquire($dsn, 'job', shared: true), shared: true));
    assertSame(RsLock::class, $lock->synchronized('get_class'));

    $own = new DomainException('mine');
    assertSame($own, assertThrows(DomainException::class, fn () => $lock->synchronized(fn () => throw $own)));
    assertFalse($lock->isLocked());

    // The callback may drop the caller's only reference to the lock.
    $box = new ArrayObject([new RsLock('job', backend: $dsn)]);
    assertFalse($box[0]->synchronized(function () use ($box, $dsn) {
        $box->exchangeArray([]);
        return canAcquire($dsn, 'job');
    }));

    $fiber = new Fiber(fn () => $lock->synchronized(fn () => Fiber::suspend()));
    $fiber->start();
    assertTrue($lock->isHeld());
    unset($fiber);
    assertFalse($lock->isLocked(), 'after its Fiber was destroyed');

    $exiting = spawn(function () use ($dsn) {
        register_shutdown_function(fn () => say(canAcquire($dsn, 'job') ? 'free' : 'held'));
        $GLOBALS['lock'] = new RsLock('job', backend: $dsn);
        $GLOBALS['lock']->synchronized(fn () => exit(3));
    });
    assertSame(3, $exiting->expect('free')->wait());
});

onEachBackend('force ttl', function (string $dsn) {
    $lock = new RsLock('job', backend: $dsn);
    $admin = new RsLock('job', backend: $dsn);
    $result = new stdClass();

    $losing = fn () => $admin->forceRelease() ? $result : null;
    $lost = assertThrows(RsLockLostException::class, fn () => $lock->synchronized($losing), 'job');
    assertSame($result, $lost->result());

    $brief = new RsLock('job', 0.02, backend: $dsn);
    $outlasting = fn () => eventually(fn () => $admin->isLocked() ? null : 'late');
    assertSame('late', assertThrows(RsLockLostException::class, fn () => $brief->synchronized($outlasting))->result());

    $losingAndThrowing = fn () => $admin->forceRelease() && throw new DomainException('mine');
    $thrown = assertThrows(DomainException::class, fn () => $lock->synchronized($losingAndThrowing), 'mine');
    assertSame(null, $thrown->getPrevious());
});
echo "ok\n";
?>
--EXPECT--
ok
