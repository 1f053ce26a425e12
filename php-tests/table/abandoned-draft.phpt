--TEST--
The turn of a write that died before its commit is not used again, so count() cannot mix two drafts
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// From docs/formats/table.md.
const LATCH = 128;
const TURN = 132;
const LEDGERS = 192;
const NO_BLOCK = 0xffffffff;

$dsn = shmDsn();
$table = new RsSharedTable('t', 64 << 10, backend: $dsn);
$table->setMany(['a' => 1, 'b' => 2]);
$path = folderOf($dsn) . '/t.table';
$turn = fn () => unpack('L', file_get_contents($path), TURN)[1];

$abandoned = $turn() + 1;
$file = fopen($path, 'r+');
fseek($file, LEDGERS + 32 * ($abandoned % 2));
fwrite($file, pack('L*', 3, 3, 3, 0, 0, NO_BLOCK, 2, $abandoned));
fseek($file, LATCH);
fwrite($file, pack('L', 1 << 31));

assertSame(2, count($table));
assertFalse($table->delete('absent'));
assertSame([$abandoned, 2], [$turn(), count($table)]);
$table->set('c', 3);
assertSame([3, ['a' => 1, 'b' => 2, 'c' => 3]], [count($table), $table->getMany(['a', 'b', 'c'])]);
echo "ok\n";
?>
--EXPECT--
ok
