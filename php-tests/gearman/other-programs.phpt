--TEST--
Gearman's own clients feed our worker and get its progress and result, and its workers take our pushes
--EXTENSIONS--
gearman
--FILE--
<?php

use RsIpc\Tests\Child;
use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

$server = GearmanServer::start();
$queue = new RsQueue('jobs', backend: $server->dsn(['payload' => 'raw']));
$json = new RsQueue('jobs', backend: $server->dsn(['payload' => 'json']));

$queue->push("some\0bytes");
$json->push(['a' => 1], priority: 1);
assertSame("{\"a\":1}some\0bytes", runCommand($server->tool('-w', '-c', '2', '-f', 'jobs')));
awaitCounts($queue);

runCommand($server->tool('-b', '-u', 'order 7', '-f', 'jobs', '{"b":2}'));
$json->pop(0)->retry();
$job = $json->pop(0);
assertSame(['order 7', ['b' => 2], 2], [$job->id(), $job->payload(), $job->attempts()]);
$job->release();
assertSame('{"b":2}', runCommand($server->tool('-w', '-c', '1', '-f', 'jobs')), 'a copy that we made');

$client = new Child($server->tool('-f', 'jobs', 'shout'));
$job = $queue->pop(PATIENCE);
$job->ack(strtoupper($job->payload()));
assertSame(['SHOUT', 0], [$client->output(), $client->wait()]);

$client = new Child($server->tool('-f', 'jobs', 'fails'));
$queue->pop(PATIENCE)->fail('no');
assertSame(1, $client->wait());
assertSame([['payload' => 'fails', 'error' => 'no']], array_values($queue->failed()));
$queue->clear();

$port = $server->port;
$client = spawn(function () use ($port) {
    $client = new GearmanClient();
    $client->addServer('127.0.0.1', $port);
    $client->setStatusCallback(fn (GearmanTask $task) => say("{$task->taskNumerator()}/{$task->taskDenominator()}"));
    $client->setWarningCallback(fn (GearmanTask $task) => say($task->data()));
    $client->setCompleteCallback(fn (GearmanTask $task) => say($task->data()));
    $client->addTask('jobs', '[1,2]');
    $client->runTasks();
});
$json->consume(function (RsJob $job) {
    $job->progress(0.25, 'adding');
    return ['sum' => array_sum($job->payload())];
}, maxJobs: 1);
$client->expect('250/1000')->expect('adding')->expect('{"sum":3}');

// A client waits for one handle, through retries and deaths. It may have sent no unique id.
foreach (['unique', '', '-'] as $unique) {
    fwrite($client = $server->connect(), gearmanPacket('REQ', 7, 'jobs', $unique, 'patient'));
    [, $handle] = readGearmanPacket($client);
    $queue->pop(0)->release();
    spawnWorker($server->dsn(['payload' => 'raw']))->kill();
    $queue->pop(PATIENCE)->release();
    $start = now();
    $queue->pop(0)->retry(0.2);
    $job = $queue->pop(PATIENCE);
    assertBetween(0.2, INF, now() - $start, 'the delay');
    assertSame(3, $job->attempts());
    $job->ack('at last');
    assertSame([13, "$handle\0at last"], readGearmanPacket($client));
}

// Unique ids that leave no room for a record, and one that gearmand itself damages.
foreach (['', str_repeat('u', 63), hash('sha256', '')] as $unique) {
    fwrite($client, gearmanPacket('REQ', 18, 'jobs', $unique, 'background'));
    [, $handle] = readGearmanPacket($client);
    $queue->pop(0)->retry();
    $job = $queue->pop(PATIENCE);
    assertSame([substr($unique ?: $handle, 0, 63), 'background', 2], [$job->id(), $job->payload(), $job->attempts()]);
    $job->retry(3600);
    assertCounts($queue, delayed: 1);
    $queue->clear();
}

// gearmand wakes workers without end for a job of low priority behind another program's delayed one.
fwrite($client, gearmanPacket('REQ', 36, 'jobs', '', (string) (time() + 3600), 'later'));
readGearmanPacket($client);
$queue->push('held back', priority: -1);
$dsn = $server->dsn();
$calls = systemCallsOf(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    traced(fn () => $queue->pop(0.9));
});
assertBetween(1, 1200, count(preg_grep('/^send/', $calls)), 'writes of a waiting worker');
echo "ok\n";
?>
--EXPECT--
ok
