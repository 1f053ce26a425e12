--TEST--
Scripts that each push once, with nobody else about, keep the log short and remove what a kill left
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = localDsn();
$file = queueFileOf($dsn);
$push = function () use ($dsn) {
    spawn(fn () => (new RsQueue('jobs', backend: $dsn))->push(str_repeat('p', 1_000_000)))->result();
};
for ($script = 0; $script < 14; $script++) {
    $push();
    clearstatcache();
    assertBetween(0, 7e6, filesize("$file-wal"), 'the log');
}

// As a kill leaves them while the database is being replaced by a copy.
copy($file, "$file-draft");
copy($file, "$file-next");
$push();
assertSame(['jobs.sqlite', 'jobs.sqlite-shm', 'jobs.sqlite-wal'], filesIn(dirname($file)));
assertSame(15, count(drain(new RsQueue('jobs', backend: $dsn))));
echo "ok\n";
?>
--EXPECT--
ok
