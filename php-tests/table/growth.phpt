--TEST--
A table takes no memory until it is written, grows as needed, and gives memory back
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

const MIB = 1 << 20;

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: $dsn);
$size = fn () => $table->stats()['size'];
assertSame(
    [null, [], false, false, null, false, false, false, 0, [], [], 0],
    [
        $table->get('k'), $table->getMany(['k']), $table->has('k'), $table->delete('k'), $table->pull('k'),
        $table->touch('k', 1), $table->compareAndSet('k', 1, 2), $table->compareAndDelete('k', 1), count($table),
        iterator_to_array($table), iterator_to_array($table->keys()), $size(),
    ],
);
$table->clear();
assertFalse(file_exists(folderOf($dsn)), 'anything was created');

$table->set('first', 1);
assertBetween(1, 32 << 10, $size(), 'bytes for one entry');

// Another process has the table mapped at its first length throughout.
$reader = spawn(function () use ($dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    say($table->get('first'));
    hear();
    return [count($table), strlen($table->get('page:399'))];
})->expect('1');
$page = fn (int $i) => str_repeat(pack('N', $i), 5_000 + $i * 37 % 45_000);
$bytes = 0;
for ($i = 0; $i < 400; $i++) {
    $table->set("page:$i", $page($i));
    $bytes += strlen($page($i));
}
assertBetween($bytes, 1.2 * $bytes, $size(), 'bytes for the pages');
assertSame([401, strlen($page(399))], $reader->send()->result());
for ($i = 0; $i < 400; $i++) {
    assertTrue($table->pull("page:$i") === $page($i), "page $i");
}
assertBetween(1, 1.2 * MIB, $size(), 'bytes after deleting');

// What has expired makes room for what comes, with no limit in sight.
$file = folderOf($dsn) . '/t.table';
for ($wave = 0; $wave < 8; $wave++) {
    for ($i = 0; $i < 2000; $i++) {
        $table->set("session:$wave:$i", str_repeat('s', 2000), 0.001);
    }
    eventually(fn () => !$table->has("session:$wave:1999"));
}
clearstatcache();
assertBetween(1, 6 * MIB, 512 * stat($file)['blocks'], 'bytes after 32 MB came and expired');

$table->clear();
assertSame([0, []], [$size(), glob(folderOf($dsn) . '/*.table')]);

// Tables share the namespace's limit. One that evicts takes a quarter, and locks have room to the last.
$dsn = shmDsn() . '?max_size=8M';
$cache = new RsSharedTable('cache', evict: true, backend: $dsn);
$table = new RsSharedTable('t', backend: $dsn);
for ($i = 0; $i < 100; $i++) {
    $cache->set("page:$i", $page($i));
}
assertSame([2 * MIB, 8 * MIB], [$cache->stats()['limit'], $table->stats()['limit']]);
assertBetween(1.5 * MIB, 2 * MIB, $cache->stats()['size'], 'bytes of the cache');
assertThrows(RsFullException::class, function () use ($table) {
    for ($i = 0; true; $i++) {
        $table->set("k$i", str_repeat('x', 1000));
    }
}, 'max_size');
assertBetween(4000, INF, count($table));
$table->set('k0', str_repeat('y', 1000));
for ($i = 0; $i < 3000; $i++) {
    $cache->set("small:$i", $i % 100 ? $i : $page($i));
}
assertTrue(canAcquire($dsn, 'checkout'));
clearstatcache();
$blocks = array_map(fn (string $file) => stat($file)['blocks'], glob(folderOf($dsn) . '/*'));
assertBetween(6 * MIB, 8 * MIB, 512 * array_sum($blocks), 'bytes of the namespace');
echo "ok\n";
?>
--EXPECT--
ok
