--TEST--
The read cache keeps to its size, stays flat while values change, and goes on serving
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: $dsn);
assertSame('16M', ini_get('rsipc.read_cache_size'));
$large = fn (int|string $edition) => [str_repeat('x', 50_000), "edition $edition"];

// The last copy is still held when its value changes, and some are held for good.
$held = [];
foreach ([300, 1500] as $changes) {
    $before = privateMemory();
    for ($edition = 0; $edition < $changes; $edition++) {
        $table->setMany(['array' => $large($edition), 'string' => implode($large($edition))]);
        for ($i = 0; $i < 18; $i++) {
            [$array, $string] = [$table->get('array'), $table->get('string')];
        }
        assertSame([$large($edition), implode($large($edition))], [$array, $string]);
        $edition % 500 === 0 && $held[] = [$edition, $array[1]];
    }
}
assertBetween(-INF, 1 << 20, privateMemory() - $before, 'growth over 150 MB of values');
array_map(fn (array $it) => assertSame("edition $it[0]", $it[1]), $held);
assertSame(['counted', 'counted'], [originOf([$table->get('string')]), originOf($table->get('array'))]);
array_map(fn () => $table->get('array')[1], range(1, 200));
assertSame('immutable', originOf($table->get('array')), 'a value that has lasted');

spawn(function () use ($dsn) {
    $table = new RsSharedTable('many', backend: $dsn);
    $keys = array_map(strval(...), range(1, 200));
    $table->setMany(array_fill_keys($keys, ['first', str_repeat('x', 50_000)]));
    $isKept = fn (string $key) => originOf($table->get($key)) !== 'decoded';
    $before = privateMemory();
    foreach ($keys as $key) {
        array_map($isKept, array_fill(0, 3, $key));
    }
    assertBetween(-INF, 3 << 20, privateMemory() - $before, 'growth over 10 MB of values');
    assertBetween(35, 41, count(array_filter($keys, $isKept)), 'values in 2 MB');

    // Those make way for one that is read in their place.
    eventually(fn () => in_array(true, array_map($isKept, array_fill(0, 500, '200'))), 'the value to be kept');

    ini_set('rsipc.read_cache_size', '0');
    assertSame([], array_filter(array_fill(0, 20, '200'), $isKept));
    assertFalse(@ini_set('rsipc.read_cache_size', 'plenty'));
    assertContains('such as 16M', error_get_last()['message']);
}, ['rsipc.read_cache_size' => '2M'])->result();
echo "ok\n";
?>
--EXPECT--
ok
