--TEST--
Iteration gives each lasting key once, whatever is written or deleted meanwhile
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function keysOf(iterable $entries, callable $meanwhile): array
{
    $keys = [];
    foreach ($entries as $key => $value) {
        $keys[] = $key;
        $meanwhile($key, $value);
    }
    sort($keys, SORT_NATURAL);
    return $keys;
}

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', 1 << 20, backend: $dsn);
    assertSame([], iterator_to_array($table));
    $all = array_map(strval(...), range(1, 1000));
    $fill = fn () => $table->setMany(array_combine($all, $all));

    $fill();
    assertSame($all, keysOf($table, fn (string $key, string $value) => assertTrue($table->delete($value))));
    assertSame(0, count($table));

    // Rewrites, new keys and growth move entries about.
    $fill();
    $visited = keysOf($table, function (string $key) use ($table, $dsn) {
        if (is_numeric($key)) {
            $table->setMany([$key => str_repeat('x', 200), "new:$key" => 1, 1001 - $key => 2]);
        }
        if ($key === '500') {
            new RsSharedTable('t', 4 << 20, backend: $dsn);
        }
    });
    assertSame($all, array_values(array_filter($visited, is_numeric(...))));

    // An iterator works by hand, starts again on rewind(), and outlives its table object.
    $table->clear();
    $table->set('only', [1]);
    $iterator = (new RsSharedTable('t', 1 << 20, backend: $dsn))->getIterator();
    assertSame([true, 'only', [1]], [$iterator->valid(), $iterator->key(), $iterator->current()]);
    $iterator->next();
    $iterator->next();
    assertSame([false, null, null], [$iterator->valid(), $iterator->key(), $iterator->current()]);
    assertSame(['only' => [1]], iterator_to_array($iterator));
    assertThrows(Error::class, fn () => new ($iterator::class)());
});
echo "ok\n";
?>
--EXPECT--
ok
