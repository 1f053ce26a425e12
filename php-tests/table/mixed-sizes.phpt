--TEST--
Holes of any size serve values of any size, and a flood of unread entries evicts only its own kind
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Gives the bytes of values that were stored before the first refusal. */
function fillWith(RsSharedTable $table, string $prefix, int $length): int
{
    try {
        for ($i = 0; true; $i++) {
            $table->set("$prefix$i", str_repeat('x', $length));
        }
    } catch (RsFullException) {
        return $i * $length;
    }
}

$dsn = shmDsn();
$table = new RsSharedTable('t', '2M', backend: $dsn);
$small = fillWith($table, 's', 200) / 200;
for ($i = 0; $i < $small; $i += 2) {
    $table->delete("s$i");
}
assertBetween(0.9 * $small / 2 * 200, INF, fillWith($table, 'l', 30_000), 'large values in small holes');
assertTrue($table->get('l0') === str_repeat('x', 30_000));

// The index finds room too, when small entries follow large ones.
$table->clear();
$large = fillWith($table, 'l', 30_000) / 30_000;
for ($i = 0; $i < $large; $i += 2) {
    $table->delete("l$i");
}
assertBetween(0.5 * $large / 2 * 30_000, INF, fillWith($table, 's', 100), 'small values in large holes');
assertBetween(1, 2 << 20, $table->stats()['size']);

$sessions = new RsSharedTable('sessions', '512K', evict: true, backend: $dsn);
$customers = array_map(fn (int $i) => "customer:$i", range(1, 200));
$sessions->setMany(array_fill_keys($customers, str_repeat('c', 300)));
$sessions->getMany($customers);
for ($i = 0; $i < 30_000; $i++) {
    $sessions->set("bot:$i", str_repeat('b', 300));
}
assertSame(200, count($sessions->getMany($customers)));

// What was read long ago does make way for what is read now.
for ($i = 0; $i < 30_000; $i++) {
    $sessions->set("visitor:$i", str_repeat('v', 300));
    $sessions->get("visitor:$i");
}
assertSame([], array_keys($sessions->getMany($customers)));

$tiny = new RsSharedTable('tiny', '256K', evict: true, backend: $dsn);
for ($i = 0; $i < 30_000; $i++) {
    $tiny->set("$i", $i);
}
assertBetween(2000, INF, count($tiny));
assertBetween(1, 256 << 10, $tiny->stats()['size']);
echo "ok\n";
?>
--EXPECT--
ok
