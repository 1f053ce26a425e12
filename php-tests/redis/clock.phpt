--TEST--
Jobs keep their order, and fencing tokens rise, when the server's clock steps back
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['lease' => 1000]);

// Each time on record is moved ahead, which is how it looks after such a step.
$queue = new RsQueue('mail', backend: $dsn);
$queue->push('first', id: 'z');
$stem = 'rsipc:v1:queue:{mail}';
$server->command('SET', "$stem:clock", $server->command('ZINCRBY', "$stem:waiting", 500_000_000, 'z'));
$queue->push('second', id: 'y');
$queue->push('third', id: 'x');
array_map(fn () => $queue->pop(0)->fail('bounced'), range(1, 3));
assertSame(['first', 'second', 'third'], array_column($queue->failed(), 'payload'));

nextFence($dsn, 'job');
$last = $server->command('INCRBY', 'rsipc:v1:lock:{rsipc:lock:job}:fence', 500_000_000);
assertSame([$last + 1, $last + 2], [nextFence($dsn, 'job'), nextFence($dsn, 'job')]);
echo "ok\n";
?>
--EXPECT--
ok
