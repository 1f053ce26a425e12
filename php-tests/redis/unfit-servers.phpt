--TEST--
A server that is too old or forbids TIME is refused by name, and a failed renewal is logged
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$old = spawn(function () {
    $listener = stream_socket_server('tcp://127.0.0.1:0');
    say(stream_socket_get_name($listener, false));
    while ($client = stream_socket_accept($listener, PATIENCE)) {
        fread($client, 1000);
        fwrite($client, "*2\r\n\$7\r\nversion\r\n\$6\r\n6.0.16\r\n");
        fread($client, 1000);
        fclose($client);
    }
});
foreach (firstCalls("redis://{$old->line()}" . redisOptions()) as $call) {
    assertThrows(RsBackendException::class, $call, '6.0.16', '6.2 or later');
}

// An idle lock could be taken without TIME, but not renewed.
foreach (['user default on nopass ~* &* +@all -time', 'rename-command TIME ""'] as $config) {
    $dsn = RedisServer::start($config)->dsn();
    $queue = new RsQueue('mail', backend: $dsn);
    foreach ([fn () => canAcquire($dsn, 'job'), fn () => $queue->push('letter'), $queue->counts(...)] as $call) {
        assertThrows(RsBackendException::class, $call, 'forbids TIME', '+time');
    }
    assertSame(1, (new RsAtomic('visits', backend: $dsn))->add());
}

$server = RedisServer::start();
ini_set('error_log', $log = tempPath());
$lock = new RsLock('job', backend: $server->dsn(['lease' => 2 * REDIS_LEASE]));
$lock->acquire();
$server->command('ACL', 'SETUSER', 'default', '-evalsha');
eventually(fn () => (int) substr($server->info('errorstat_NOPERM') ?? '', strlen('count=')) > 1, 'two failures');
$server->command('ACL', 'SETUSER', 'default', '+evalsha');
$lock->release();
assertSame(1, preg_match_all('/rsipc: a lease was not renewed.*NOPERM/', (string) @file_get_contents($log)));
echo "ok\n";
?>
--EXPECT--
ok
