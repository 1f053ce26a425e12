--TEST--
A payload in a later release's format is left for a worker that can read it
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', $log = tempPath());
$server = RedisServer::start();
$queue = new RsQueue('jobs', maxAttempts: 1, backend: $server->dsn());
$jobs = 'rsipc:v1:queue:{jobs}:jobs';

$queue->pushMany(['newer' => 1, 'behind it' => 2], group: 'g');
$queue->push('readable');
$readable = $server->command('HGET', $jobs, 'pnewer');
$server->command('HSET', $jobs, 'pnewer', "\x02" . substr($readable, 1));
assertSame(['readable'], drain($queue));
assertSame(0, $queue->consume(fn (RsJob $job) => $job->payload(), idleTimeout: 1.2));
assertStatus($queue, 'newer', attempts: 0, error: null);
assertSame(1, count(preg_grep('/"newer" .* format of a later rsipc/', file($log))), 'lines in the log');

$server->command('HSET', $jobs, 'pnewer', $readable);
$job = $queue->pop(PATIENCE);
$job->ack();
assertSame([1, 1, 2], [$job->attempts(), $job->payload(), ...drain($queue)]);
echo "ok\n";
?>
--EXPECT--
ok
