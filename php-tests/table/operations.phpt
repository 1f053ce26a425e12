--TEST--
A table stores, reads and removes by key, for every process that opens it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    assertSame([null, 'none', false], [$table->get('a'), $table->get('a', 'none'), $table->has('a')]);
    $table->set('a', null);
    assertSame([null, true, 1], [$table->get('a', 'none'), $table->has('a'), count($table)]);

    assertSame([false, true], [$table->add('a', 1), $table->add('b', 2)]);
    assertSame([true, false], [$table->delete('a'), $table->delete('a')]);
    assertSame([2, 'gone'], [$table->pull('b'), $table->pull('b', 'gone')]);

    $table->setMany(['x' => 1, 7 => 'seven', '' => null]);
    assertSame([7 => 'seven', '' => null, 'x' => 1], $table->getMany([7, 'absent', '', 'x', '7']));
    assertSame('seven', $table->get('7'));
    assertSame([], $table->getMany([]));
    $table->setMany([]);

    $keys = ["a\0b", "a\0c", "\xff\xfe", 'A', 'a', 'a ', '{tag}', '*', str_repeat('k', 4096)];
    $table->setMany(array_flip($keys));
    $seen = spawn(fn () => (new RsSharedTable('t', backend: $dsn))->getMany($keys));
    assertSame(array_flip($keys), $seen->result());

    $stats = $table->stats();
    assertSame(['entries', 'size', 'used', 'evictions', 'maxValueSize', 'limit', 'hits', 'misses'], array_keys($stats));
    assertSame(12, $stats['entries']);

    // Neither another name nor another class with this name shares anything.
    $other = new RsSharedTable('T', backend: $dsn);
    $other->set('x', 'mine');
    $atomic = new RsAtomic('t', 5, $dsn);
    $table->clear();
    assertSame([0, null, 'mine', 5], [count($table), $table->get('x'), $other->get('x'), $atomic->get()]);

    $table->set('x', 1);
    spawn(fn () => (new RsSharedTable('t', backend: $dsn))->destroy())->result();
    assertSame([0, null], [count($table), $table->get('x')]);
    $table->set('x', 2);
    assertSame(2, spawn(fn () => (new RsSharedTable('t', backend: $dsn))->get('x'))->result());
});
echo "ok\n";
?>
--EXPECT--
ok
