--TEST--
What a daemon writes to the standard streams that it has closed does not land in a segment
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$daemon = spawn(function () use ($dsn) {
    new RsAtomic('opened before', backend: $dsn);
    array_map(fclose(...), [STDIN, STDOUT, STDERR]);
    (new RsSharedTable('t', backend: $dsn))->set('k', 'kept');
    @file_put_contents('php://stderr', 'a line for the log');
    exit(0);
});
assertSame(0, $daemon->wait());
assertSame('kept', (new RsSharedTable('t', backend: $dsn))->get('k'));
echo "ok\n";
?>
--EXPECT--
ok
