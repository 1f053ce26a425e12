--TEST--
An acquire that the ACL stops halfway does not block the name for good
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn();
foreach (['unlink', 'hincrby', 'hset', 'zadd', 'zrange', 'pexpireat'] as $command) {
    $server->command('ACL', 'SETUSER', 'default', "-$command");
    $lock = new RsLock($command, 0.1, backend: $dsn);
    assertThrows(RsBackendException::class, fn () => $lock->acquire(shared: true), 'refused');
    $server->command('ACL', 'SETUSER', 'default', "+$command");
    assertTrue($server->command('PTTL', "rsipc:lock:$command") !== -1, "an expiry without $command");
    assertTrue($lock->tryAcquire(PATIENCE));
    $lock->forceRelease();
}
assertSame([], $server->keys());
echo "ok\n";
?>
--EXPECT--
ok
