--TEST--
A server that is stuck in a script does not pass for one that is fit
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start('lua-time-limit 1', 'maxmemory 100mb', 'maxmemory-policy allkeys-lru');
$queue = new RsQueue('jobs', backend: $server->dsn(['lease' => 1000]));
$stuck = stream_socket_client("unix://$server->socket");
fwrite($stuck, "EVAL 'while true do end' 0\r\n");
eventually(function () use ($server): bool {
    try {
        return $server->command('PING') !== 'PONG';
    } catch (RuntimeException) {
        return true;
    }
}, 'the script to run');
assertThrows(RsBackendException::class, fn () => $queue->push(1), 'BUSY');
$server->command('SCRIPT', 'KILL');
fgets($stuck);
assertThrows(RsBackendException::class, fn () => $queue->push(1), 'allkeys-lru');
echo "ok\n";
?>
--EXPECT--
ok
