--TEST--
A table and an atomic of format version 1 open whole, and no write of a process of that version is lost
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$values = ['' => null, "a\0b" => [1, 'x' => 2.5], 'large' => random_bytes(300_000), str_repeat('k', 4096) => true];
foreach (range(1, 3000) as $i) {
    $values["key:$i"] = str_repeat('v', $i % 400);
}
$old = spawnReleased(function () use ($dsn, $values) {
    $table = new RsSharedTable('t', backend: $dsn);
    $table->setMany($values + ['deleted' => 1]);
    $table->delete('deleted');
    $table->set('timed', 1, 1000);
    $table->set('brief', 1, 0.001);
    (new RsAtomic('n', backend: $dsn))->set(42);
    (new RsSharedTable('other', backend: $dsn))->set('k', 1);
    eventually(fn () => !$table->has('brief'));
    $count = $table->increment('count');
    say('writing');
    try {
        while (true) {
            $count = $table->increment('count');
        }
    } catch (RsBackendException $refusal) {
        return [$count, $refusal->getMessage()];
    }
})->expect('writing');

$version = fn (string $name) => unpack('L', file_get_contents(folderOf($dsn) . "/$name.table", length: 20), 16)[1];
assertSame([1, 16 << 20], array_values(array_slice(rsipc_inspect($dsn)['tables'][0], 1, 2)));
assertSame(1, $version('t'), 'the version after an inspection');

$table = new RsSharedTable('t', backend: $dsn);
[$count, $message] = $old->result();
assertContains('format version 2', $message);
assertSame([2, 1], [$version('t'), $version('other')]);
assertSame([$count, INF], [$table->pull('count'), $table->ttl('large')]);
assertBetween(900, 1000, $table->ttl('timed'));
assertTrue($values + ['timed' => 1] == iterator_to_array($table), 'all entries are there');
assertBetween(1, 2 << 20, $table->stats()['size']);
assertSame(42, (new RsAtomic('n', backend: $dsn))->get());

// It is not bound to the size that it had.
for ($i = 0; $i < 100; $i++) {
    $table->set("page:$i", $values['large']);
}
assertSame(count($values) + 101, count($table));
echo "ok\n";
?>
--EXPECT--
ok
