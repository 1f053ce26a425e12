--TEST--
Arguments are coerced, named and range-checked as PHP's own functions do it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('rsipc.backend', $dsn = shmDsn());

$stringable = new class () {
    public function __toString(): string
    {
        return '42';
    }
};
$lock = new RsLock(42, '1000', 0, 7);
assertTrue($lock->tryAcquire('0', 0));
assertSame('7', $lock->owner());
assertTrue($lock->refresh(2000));
assertSame([true, true], [(new RsLock('42'))->isLocked(), (new RsLock($stringable))->isLocked()]);
assertTrue($lock->release());

$named = new RsLock(backend: $dsn, owner: 'me', name: 'job');
$named->acquire(shared: true);
assertTrue(canAcquire($dsn, 'job', shared: true));
assertTrue($named->upgrade(timeout: 0) && $named->refresh(ttl: 1000) && $named->release());
assertSame(1, $named->synchronized(shared: true, callback: fn () => 1));
assertSame(2, RsLock::synchronizedAll(timeout: 1, callback: fn () => 2, locks: [$named]));
assertTrue($named->tryAcquire(shared: false) && $named->release());
$nulls = new RsLock('job', null, false, null, null);
$nulls->acquire(null);
assertTrue($nulls->upgrade(null) && $nulls->refresh(null) && $nulls->release());

assertThrows(TypeError::class, fn () => new RsLock([]), 'RsLock::__construct(): Argument #1 ($name)', 'string');
assertThrows(TypeError::class, fn () => new RsLock('job', 'soon'), '#2 ($ttl)', 'float');
assertThrows(TypeError::class, fn () => $lock->acquire([]), '#1 ($timeout)');
assertThrows(TypeError::class, fn () => $lock->tryAcquire(0, []), '#2 ($shared)');
assertThrows(TypeError::class, fn () => $lock->synchronized('no_such_function'), '#1 ($callback)');
assertThrows(TypeError::class, fn () => RsLock::synchronizedAll('job', 'time'), '#1 ($locks)');
assertThrows(TypeError::class, fn () => RsLock::synchronizedAll([$lock, 'job'], 'time'), '$locks', 'RsLock');
assertThrows(ArgumentCountError::class, fn () => new RsLock());
assertThrows(ArgumentCountError::class, fn () => $lock->release(1));
assertThrows(ArgumentCountError::class, fn () => $lock->acquire(1, false, 3));
assertThrows(Error::class, fn () => $lock->acquire(wait: 1), 'wait');
assertThrows(TypeError::class, fn () => eval('declare(strict_types=1); new RsLock(42);'), '$name');
assertTrue(eval('declare(strict_types=1); return $lock->tryAcquire(1) && $lock->release();'), 'int for float');

foreach (['', str_repeat('x', 1025)] as $name) {
    assertThrows(ValueError::class, fn () => new RsLock($name), '$name');
}
foreach (['', str_repeat('x', 256)] as $owner) {
    assertThrows(ValueError::class, fn () => new RsLock('job', owner: $owner), '$owner');
}
foreach ([0, -1, NAN, -INF] as $ttl) {
    assertThrows(ValueError::class, fn () => new RsLock('job', $ttl), '$ttl');
    assertThrows(ValueError::class, fn () => $lock->refresh($ttl), '$ttl');
}
foreach ([-0.001, NAN, -INF] as $timeout) {
    assertThrows(ValueError::class, fn () => $lock->acquire($timeout), '$timeout');
    assertThrows(ValueError::class, fn () => $lock->tryAcquire($timeout), '$timeout');
    assertThrows(ValueError::class, fn () => $lock->upgrade($timeout), '$timeout');
    assertThrows(ValueError::class, fn () => $lock->synchronized('time', $timeout), '$timeout');
    assertThrows(ValueError::class, fn () => RsLock::synchronizedAll([$lock], 'time', $timeout), '$timeout');
}
assertFalse($lock->isLocked());
echo "ok\n";
?>
--EXPECT--
ok
