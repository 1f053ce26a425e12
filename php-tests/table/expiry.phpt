--TEST--
Entries expire, and each write keeps or restarts the expiry as documented
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $assertLeft = fn (float $ttl, string $key) => assertBetween($ttl - PATIENCE, $ttl, $table->ttl($key), $key);

    assertSame([null, false], [$table->ttl('k'), $table->touch('k', 5)]);
    $table->set('k', 1, 1000);
    $table->increment('k', ttl: 5000);
    $table->update('k', fn (int $n) => $n + 1);
    assertTrue($table->compareAndSet('k', 3, 4));
    assertFalse($table->add('k', 0, 5000));
    $table->remember('k', fn () => 0, 5000);
    $assertLeft(1000, 'k');

    $table->update('k', fn (int $n) => $n, 2000);
    $assertLeft(2000, 'k');
    assertTrue($table->touch('k', 3000));
    $assertLeft(3000, 'k');
    assertTrue($table->touch('k', null));
    assertSame([INF, 4], [$table->ttl('k'), $table->get('k')]);
    foreach ([fn () => $table->set('k', 1), fn () => $table->update('k', fn () => 1, INF)] as $removeExpiry) {
        $table->touch('k', 1000);
        $removeExpiry();
        assertSame(INF, $table->ttl('k'));
    }

    $start = now();
    $table->set('set', 1, 0.1);
    $table->setMany(['many' => 1], 0.1);
    $table->add('add', 1, 0.1);
    $table->increment('increment', 5, 0.1);
    $table->remember('remember', fn () => 1, 0.1);
    $table->update('update', fn () => 1, 0.1);
    eventually(fn () => !$table->has('set'));
    assertBetween(0.1, INF, now() - $start, 'seconds lived');
    eventually(fn () => !$table->has('update'));

    assertSame([['k' => 1], 1], [iterator_to_array($table), count($table)]);
    assertSame([null, null, false], [$table->get('set'), $table->ttl('set'), $table->touch('set', 5)]);
    assertSame([false, null], [$table->delete('many'), $table->pull('remember')]);
    assertFalse($table->compareAndSet('update', 1, 2));
    assertSame([true, 1], [$table->add('add', 2), $table->increment('increment')]);
    assertSame([INF, INF], [$table->ttl('add'), $table->ttl('increment')]);
});
echo "ok\n";
?>
--EXPECT--
ok
