--TEST--
An atomic is one 64-bit integer for every process, and never overflows
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('atomic', function (string $dsn) {
    $atomic = new RsAtomic('n', 10, $dsn);
    assertSame(10, spawn(fn () => (new RsAtomic('n', 99, $dsn))->get())->result());
    assertSame([11, 16, 15, 20], [$atomic->add(), $atomic->add(5), $atomic->sub(), $atomic->sub(-5)]);
    assertSame([20, 7], [$atomic->exchange(7), $atomic->get()]);
    assertSame([false, true, 9], [$atomic->compareAndSet(6, 8), $atomic->compareAndSet(7, 9), $atomic->get()]);
    assertSame(0, (new RsAtomic('N', backend: $dsn))->get());

    // On Redis, a rise from an initial 0 is no script.
    $counter = new RsAtomic('counter', backend: $dsn);
    $counter->destroy();
    assertSame([1, PHP_INT_MAX], [$counter->add(), $counter->add(PHP_INT_MAX - 1)]);
    assertThrows(ArithmeticError::class, fn () => $counter->add(), 'Adding 1', '"counter"');
    assertSame(PHP_INT_MAX, $counter->get());

    foreach ([[PHP_INT_MAX, 'add', 1], [PHP_INT_MIN, 'sub', 1], [0, 'sub', PHP_INT_MIN]] as [$value, $method, $by]) {
        $atomic->set($value);
        assertThrows(ArithmeticError::class, fn () => $atomic->$method($by), 'overflow', '"n"');
        assertSame($value, $atomic->get());
    }
    $atomic->set(-1);
    assertSame(PHP_INT_MAX, $atomic->sub(PHP_INT_MIN));
    assertFalse($atomic->compareAndSet(PHP_INT_MAX - 1, 0));

    spawn(fn () => (new RsAtomic('n', backend: $dsn))->destroy())->result();
    assertSame(11, $atomic->add());
    assertSame(12, (clone $atomic)->add('1'));
});

$dsn = shmDsn();
$atomic = new RsAtomic(name: 'n', initial: '3', backend: $dsn);
assertThrows(ValueError::class, fn () => new RsAtomic(str_repeat('n', 1025), backend: $dsn), '#1 ($name)');
assertThrows(ValueError::class, fn () => $atomic->wait(3, -1), '#2 ($timeout)');
assertThrows(TypeError::class, fn () => $atomic->add('many'), '#1 ($amount)');
assertThrows(Error::class, fn () => $atomic->__construct('other', backend: $dsn));
assertThrows(Exception::class, fn () => serialize($atomic), 'RsAtomic');
assertThrows(RsUnsupportedException::class, fn () => new RsAtomic('n', backend: flockDsn()), 'shm://', 'redis://');
assertSame(3, $atomic->get());
echo "ok\n";
?>
--EXPECT--
ok
