--TEST--
rsipc_inspect() lists tables with their figures and atomics with their values
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table atomic', function (string $dsn) {
    $inspect = fn () => array_intersect_key(rsipc_inspect($dsn), ['atomics' => 0, 'tables' => 0]);
    $name = "a/../b\0\xff{x}";
    $table = new RsSharedTable($name, 1 << 20, backend: $dsn);
    $table->setMany(['kept' => 1, 'also' => 2]);
    $table->set('brief', 3, 0.001);
    eventually(fn () => !$table->has('brief'));
    $atomic = new RsAtomic($name, PHP_INT_MIN, $dsn);

    $seen = $inspect();
    assertSame([['name' => $name, 'value' => PHP_INT_MIN]], $seen['atomics']);
    assertSame([['name' => $name] + $table->stats()], $seen['tables']);
    assertSame(2, $seen['tables'][0]['entries']);

    $lock = new RsLock('held', backend: $dsn);
    $lock->acquire();
    ['locks' => $locks, 'atomics' => $atomics] = rsipc_inspect($dsn, holds: false);
    assertSame([[], $seen['atomics'], 1], [$locks, $atomics, count(rsipc_inspect($dsn)['locks'])]);

    $table->destroy();
    $atomic->destroy();
    assertSame(['atomics' => [], 'tables' => []], $inspect());
});
echo "ok\n";
?>
--EXPECT--
ok
