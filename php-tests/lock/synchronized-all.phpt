--TEST--
synchronizedAll() takes all or none, in any order, under one deadline
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    [$a, $b, $c] = array_map(fn (string $name) => new RsLock($name, backend: $dsn), ['a', 'b', 'c']);
    $held = fn () => [$a->isHeld(), $b->isHeld(), $c->isHeld()];

    $seen = RsLock::synchronizedAll([$c, $a, $c], fn (...$arguments) => [$arguments, $held()]);
    assertSame([[], [true, false, true]], $seen);
    assertSame('once', RsLock::synchronizedAll([$a, new RsLock('a', backend: $dsn)], fn () => 'once'));
    assertSame('none', RsLock::synchronizedAll([], fn () => 'none'));
    $throwing = fn () => throw new DomainException();
    assertThrows(DomainException::class, fn () => RsLock::synchronizedAll([$a, $b], $throwing));
    assertSame([false, false, false], $held());

    $elsewhere = new RsLock('a', backend: shmDsn());
    assertTrue(RsLock::synchronizedAll([$a, $elsewhere], fn () => $a->isHeld() && $elsewhere->isHeld()));

    $never = fn () => fail('ran');
    $holder = spawnHolder($dsn, 'b');
    $start = now();
    assertThrows(RsTimeoutException::class, fn () => RsLock::synchronizedAll([$a, $b, $c], $never, 0.05));
    assertBetween(0.05, INF, now() - $start, 'wait');
    assertSame([false, false], [$a->isLocked(), $c->isLocked()]);
    $holder->send()->result();

    // A hold that the caller had before is left as it was.
    $b->acquire();
    assertThrows(Error::class, fn () => RsLock::synchronizedAll([$a, $b, $c], $never), 'already');
    assertSame([false, true, false], $held());
    $b->release();

    $start = function (array $names) use ($dsn) {
        return spawn(function () use ($dsn, $names) {
            $locks = array_map(fn (string $name) => new RsLock($name, backend: $dsn), $names);
            hear();
            for ($i = 0; $i < 100; $i++) {
                RsLock::synchronizedAll($locks, fn () => time_nanosleep(0, 1000));
            }
        });
    };
    $rivals = array_map($start, [['a', 'b', 'c'], ['c', 'b', 'a'], ['b', 'a']]);
    array_map(fn ($rival) => $rival->send(), $rivals);
    array_map(fn ($rival) => $rival->result(), $rivals);
});

onEachBackend('force ttl', function (string $dsn) {
    [$a, $b] = [new RsLock('a', backend: $dsn), new RsLock('b', backend: $dsn)];
    $losing = fn () => $a->forceRelease() ? 'done' : null;
    $lost = assertThrows(RsLockLostException::class, fn () => RsLock::synchronizedAll([$a, $b], $losing));
    assertSame(['done', false], [$lost->result(), $b->isLocked()]);
});
echo "ok\n";
?>
--EXPECT--
ok
