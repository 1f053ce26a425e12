--TEST--
stats() gives a sum of waits that has outgrown 64 bits of microseconds
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$queue = new RsQueue('jobs', backend: $server->dsn());
$queue->push(1);
// A backlog of a million jobs adds this much in a year.
$server->command('SETRANGE', 'rsipc:v1:queue:{jobs}:totals', 2 + 5 * 8, pack('e', 3e19));
assertSame(3e13, $queue->stats()['waitTime']);
echo "ok\n";
?>
--EXPECT--
ok
