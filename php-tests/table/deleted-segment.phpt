--TEST--
When the files of a table and an atomic are deleted, open objects move to new ones and the log says why
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', $log = tempPath());
$dsn = shmDsn();
[$table, $atomic] = [new RsSharedTable('t', 1 << 20, backend: $dsn), new RsAtomic('n', 5, $dsn)];
$table->set('old', $atomic->add());
array_map(unlink(...), glob(folderOf($dsn) . '/*'));

// A newcomer that asks for less has made the table anew.
spawn(fn () => (new RsSharedTable('t', 64 << 10, backend: $dsn))->set('new', 1))->result();
eventually(fn () => $table->has('new') && $atomic->get() === 5);
assertSame([['new' => 1], 1 << 20], [iterator_to_array($table), $table->stats()['limit']]);
assertSame(2, substr_count(file_get_contents($log), 'RemoveIPC'));
echo "ok\n";
?>
--EXPECT--
ok
