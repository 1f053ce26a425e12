--TEST--
What a daemon writes to the standard streams that it has closed does not land in a segment, a lock file or a connection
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

onEachBackend('lock', function (string $dsn) {
    $daemon = spawn(function () use ($dsn) {
        array_map(fclose(...), [STDIN, STDOUT, STDERR]);
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        $writes = array_map(static fn (int $fd) => @file_put_contents("php://fd/$fd", "a line\r\n"), [0, 1, 2]);
        exit((int) (array_filter($writes) || !$lock->release()));
    });
    assertSame(0, $daemon->wait());
});
echo "ok\n";
?>
--EXPECT--
ok
