--TEST--
With several Gearman servers, one that is down or silent stops nothing
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', $log = tempPath());
[$first, $second] = [GearmanServer::start(), GearmanServer::start()];
$queue = new RsQueue('jobs', backend: $dsn = $first->dsn([], $second));
[$onFirst, $onSecond] = [new RsQueue('jobs', backend: $first->dsn()), new RsQueue('jobs', backend: $second->dsn())];

array_map($queue->push(...), range(1, 40));
$onSecond->push('second');
assertCounts($onFirst, ready: 40);
assertCounts($queue, ready: 41);
assertBetween(0, 8, array_search('second', drain($queue), true), "the other server's turn");

$worker = spawn(function () use ($dsn) {
    say('waiting');
    (new RsQueue('jobs', backend: $dsn))->consume(fn (RsJob $job) => say($job->payload()));
}, ['error_log' => '/dev/null'])->expect('waiting');
foreach ([$onSecond, $onFirst] as $one) {
    $worker->awaitSleep();
    $one->push('woken');
    $worker->expect('woken');
}

$first->process->kill();
$queue->push('while one is down');
$worker->expect('while one is down');
awaitCounts($queue);
assertSame(1, substr_count(file_get_contents($log), "127.0.0.1:$first->port"), 'lines in the log');
assertThrows(RsBackendException::class, $queue->clear(...), "$first->port: it is down");
$report = rsipc_inspect($dsn);
assertSame(["127.0.0.1:$second->port"], array_column($report['servers'], 'address'));
assertSame(["127.0.0.1:$first->port"], array_column($report['unreadable'], 'name'));

$first->restart();
$onFirst->push('back again');
$worker->expect('back again');
awaitCounts($onFirst);
$worker->kill();

$first->process->stop();
$hasty = new RsQueue('other', backend: $first->dsn(['timeout' => 2], $second));
$hasty->push('while one is silent');
assertSame(['while one is silent'], drain($hasty));

array_map(fn (GearmanServer $server) => $server->process->kill(), [$first, $second]);
assertThrows(RsBackendException::class, fn () => $queue->push('job'), ":$first->port", ":$second->port");
echo "ok\n";
?>
--EXPECT--
ok
