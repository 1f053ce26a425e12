--TEST--
A full table refuses and keeps everything, gets room back, evicts on request and grows
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** @return array<string, string> what was stored before the first refusal */
function fillUp(RsSharedTable $table, string $prefix, ?float $ttl = null): array
{
    for ($stored = [], $i = 0; $i < 1_000_000; $i++) {
        try {
            $table->set("$prefix$i", $value = str_pad("$i", 100), $ttl);
            $stored["$prefix$i"] = $value;
        } catch (RsFullException $full) {
            assertContains('size', $full->getMessage());
            return $stored;
        }
    }
    fail('the table never filled');
}

$dsn = shmDsn();
$size = 256 << 10;
$table = new RsSharedTable('t', $size, backend: $dsn);
$stored = fillUp($table, 'a');
$room = count($stored);
assertBetween(1000, $size / 100, $room);
assertThrows(RsFullException::class, fn () => $table->set("a$room", str_repeat('x', 100)));
assertTrue($stored == iterator_to_array($table), 'everything is kept');
assertSame([$room, 0], [count($table), $table->stats()['evictions']]);
assertBetween(0.95 * $size, $size, $table->stats()['used']);
assertBetween(0.9 * $size, $size, $table->stats()['size']);

// A value of the same size replaces another even now.
$table->setMany($stored);

array_map($table->delete(...), array_keys($stored));
// How much the index takes is a matter of chance, by a page or two.
assertBetween($room - 52, INF, count($stored = fillUp($table, 'a', 1000)), 'room after deleting');
array_map(fn (string $key) => $table->touch($key, 0.01), array_keys($stored));
eventually(fn () => !$table->has(array_key_last($stored)));
assertBetween($room - 52, INF, count($stored = fillUp($table, 'a')), 'room after expiry');

// Growth keeps the contents, and objects that were open see the new room.
$grow = fn () => (new RsSharedTable('t', 4 * $size, backend: $dsn))->set('grown', true);
spawn($grow)->result();
assertSame([true, $stored], [$table->pull('grown'), $table->getMany(array_keys($stored))]);
assertBetween(2 * $room, INF, count(fillUp($table, 'b')));
assertSame(4 * $size, (new RsSharedTable('t', $size, backend: $dsn))->stats()['limit']);

$cache = new RsSharedTable('cache', $size, evict: true, backend: $dsn);
$cache->setMany(['hot' => 'read often', 'cold' => 'never read']);
for ($i = 0; $i < 10 * $room; $i++) {
    $cache->set("k$i", str_repeat('x', 100));
    if ($i % 20 === 0) {
        assertSame('read often', $cache->get('hot'));
    }
}
assertFalse($cache->has('cold'));
assertSame(10 * $room + 2, count($cache) + $cache->stats()['evictions']);

assertBetween(42_000, INF, count(fillUp(new RsSharedTable('8 MiB', 8 << 20, backend: $dsn), 'key:')));
echo "ok\n";
?>
--EXPECT--
ok
