--TEST--
A writer that is stopped at any moment holds up no reader and no other writer, not even of its own key
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: "$dsn?timeout=0.001");
$writer = spawn(function () use ($dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $value = str_repeat('x', 100_000);
    $table->set('large', $value);
    say('writing');
    // New keys keep the index busy growing and shedding tombstones.
    for ($i = 0; true; $i++) {
        $i % 50 ? $table->set("new:$i", $i) : $table->set('large', $value);
        $table->delete('new:' . $i - 1000);
    }
})->expect('writing');

$keys = array_map(fn (int $i) => "key:$i", range(1, 200));
for ($round = 1; $round <= 100; $round++) {
    $writer->stop();
    assertSame($round, $table->increment('mine'));
    assertSame(100_000, strlen($table->get('large')));
    $table->set('large', str_repeat('y', 100_000));
    foreach ($keys as $key) {
        assertTrue($round % 2 ? $table->add($key, $round) : $table->delete($key), "$key in round $round");
    }
    assertSame(count($table), iterator_count($table->keys()));
    $writer->resume();
    usleep(mt_rand(0, 500));
}

$writer->stop();
$table->clear();
$table->set('after', 1);
assertSame(['after' => 1], iterator_to_array($table));
echo "ok\n";
?>
--EXPECT--
ok
