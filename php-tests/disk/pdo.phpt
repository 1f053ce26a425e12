--TEST--
A queue works beside PDO's own SQLite, even on its own file
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

extension_loaded('pdo_sqlite') || exit('skip needs pdo_sqlite');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = localDsn();
$file = queueFileOf($dsn);
$queue = new RsQueue('jobs', backend: $dsn);
$own = new PDO('sqlite:' . tempFolder() . '/own.sqlite');
$own->exec('PRAGMA journal_mode = WAL; CREATE TABLE orders (id)');
for ($i = 0; $i < 20; $i++) {
    $own->exec("INSERT INTO orders VALUES ($i)");
    $queue->push($i);
}
assertSame(20, $own->query('SELECT count(*) FROM orders')->fetchColumn());

// Each of these would drop POSIX locks. The next program to close the file would then delete its log.
assertSame(20, (new PDO("sqlite:$file"))->query('SELECT count(*) FROM jobs')->fetchColumn());
array_map(file_get_contents(...), [$file, "$file-shm"]);
assertSame('ok', spawn(fn () => (new PDO("sqlite:$file"))->query('PRAGMA integrity_check')->fetchColumn())->result());
$queue->push(20);
assertSame(range(0, 20), spawn(fn () => drain(new RsQueue('jobs', backend: $dsn)))->result());

$hasty = new RsQueue('jobs', backend: "$dsn&timeout=0.5");
assertCounts($hasty);
$writer = new PDO("sqlite:$file");
$writer->exec('BEGIN IMMEDIATE');
assertThrows(RsTimeoutException::class, fn () => $hasty->push('blocked'), $file);
$writer->exec('ROLLBACK');
assertCounts($queue);
echo "ok\n";
?>
--EXPECT--
ok
