--TEST--
Writers that all need the last of a table's room take turns
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Four processes each set the keys "k0" and on, going round that many, for long enough to overlap. */
function together(string $dsn, string $name, int $length, int $keys): void
{
    $work = function () use ($dsn, $name, $length, $keys) {
        $table = new RsSharedTable($name, 1 << 20, evict: $name === 'cache', backend: $dsn);
        $value = str_repeat('y', $length);
        for ($i = 0, $end = microtime(true) + 1.5; $i < $keys || microtime(true) < $end; $i++) {
            $table->set('k' . $i % $keys, $value);
        }
        return true;
    };
    foreach (array_map(fn () => spawn($work), range(1, 4)) as $writer) {
        assertTrue($writer->result());
    }
}

$dsn = shmDsn() . '?timeout=10';

// Each would have a part of the cache, and wait for the others' parts.
$cache = new RsSharedTable('cache', 1 << 20, evict: true, backend: $dsn);
together($dsn, 'cache', $cache->stats()['maxValueSize'] - 16, 50);
assertBetween(1, 2, count($cache));

// The room that is kept for overwrites holds one such value at a time.
$full = new RsSharedTable('full', 1 << 20, backend: $dsn);
$value = str_repeat('x', 24_000);
assertThrows(RsFullException::class, function () use ($full, $value) {
    for ($i = 0; true; $i++) {
        $full->set("k$i", $value);
    }
});
$count = count($full);
together($dsn, 'full', strlen($value), $count);
assertTrue(array_fill(0, $count, strtr($value, 'x', 'y')) === iterator_to_array($full, false));
echo "ok\n";
?>
--EXPECT--
ok
