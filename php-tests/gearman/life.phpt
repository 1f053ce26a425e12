--TEST--
On Gearman a job has a priority, a delay and counted attempts, and a failed one can be listed and requeued
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

// With this option, gearmand drops any job that is given back to it once.
$server = GearmanServer::start('--job-retries=1');
foreach (['php', 'json'] as $payload) {
    $queue = new RsQueue('jobs', backend: $dsn = $server->dsn(['payload' => $payload, 'prefix' => "$payload "]));
    foreach ([['low', -1], ['first', 0], ['high', 1], ['second', 0]] as [$name, $priority]) {
        $queue->push($name, priority: $priority);
    }
    $queue->push('much later', 3600);
    assertCounts($queue, ready: 4, delayed: 1);
    $queue->pop(0)->retry();
    $high = $queue->pop(0);
    assertSame(['high', 2], [$high->payload(), $high->attempts()]);
    $queue->pop(0)->release();
    assertCounts($queue, ready: 3, delayed: 1, running: 1);
    assertSame(['second', 'first', 'low'], drain($queue), 'a delayed job holds back no other');

    $start = now();
    $high->retry(0.3);
    $high = $queue->pop(PATIENCE);
    assertBetween(0.3, INF, now() - $start, 'the delay');
    $high->retry(reason: 'once too often');
    $failed = [$high->id() => ['payload' => 'high', 'error' => 'once too often']];
    foreach (range(1, 70) as $number) {
        $failed[$queue->push($number)] = ['payload' => $number, 'error' => "no\n$number"];
        $queue->pop(0)->fail("no\n$number");
    }
    assertSame($failed, $queue->failed());
    assertFalse($queue->requeue('unknown'));
    assertTrue($queue->requeue(array_keys($failed)[40]));
    assertSame(array_slice($failed, 0, 3), $queue->failed(3));
    assertTrue($queue->requeue($high->id()));
    $job = $queue->pop(0);
    assertSame([$high->id(), 1], [$job->id(), $job->attempts()], 'it kept its priority');
    $job->ack();
    assertCounts($queue, ready: 1, delayed: 1, failed: 69);
    $report = rsipc_inspect($dsn)['queues'];
    assertSame([['jobs', 69]], array_map(fn (array $it) => [$it['name'], $it['failed']], $report));

    array_map(fn (int $number) => $queue->push($number, 3600), range(1, 70));
    $queue->push('cleared before its time', 0.5);
    assertSame(73, $queue->clear());
    assertCounts($queue);
    assertSame(0, $queue->clear());
    $queue->push('pushed after it', 0.5);
    $job = $queue->pop(PATIENCE);
    assertSame('pushed after it', $job->payload());
    $job->ack();
    assertSame(null, $queue->pop(0));
    assertCounts($queue);
}
assertSame([], preg_grep('/^rsipc:taken/', array_keys($server->status())), 'marks');

$backoff = [0.25, ...range(100, 150)];
(new RsQueue('long', backend: $server->dsn(), backoff: $backoff))->push("a\nb", priority: 1);
$job = (new RsQueue('long', backend: $server->dsn()))->pop(0);
assertSame("a\nb", $job->payload());
$job->ack();
$plain = new RsQueue('long', backend: $server->dsn(['payload' => 'raw']), backoff: $backoff);
assertThrows(RsUnsupportedException::class, fn () => $plain->push('job'), 'backoff', 'payload=php');
assertThrows(RsUnsupportedException::class, fn () => $queue->push('job', priority: 2), '-1, 0 or 1');
assertThrows(ValueError::class, fn () => new RsQueue(str_repeat('n', 241), backend: $server->dsn()), '$name', '240');
foreach (["a\t\n.\nb", "a\0b", 'a%00b', 'rsipc:failed:a%00b', 'rsipc:named:a%00b'] as $name) {
    ($odd = new RsQueue($name, backend: $server->dsn()))->push('job');
    assertCounts($odd, ready: 1);
    assertSame(1, array_column(rsipc_inspect($server->dsn())['queues'], 'ready', 'name')[$name]);
}
$host = "127.0.0.1:$server->port";
foreach (["$host/shop" => 'prefix=', "$host,$host" => 'twice', "me:pw@$host" => 'before an @'] as $rest => $hint) {
    assertThrows(ValueError::class, fn () => new RsQueue('jobs', backend: "gearman://$rest"), $hint);
}

$queue = new RsQueue('limited', backend: $server->dsn());
$queue->push('only');
fwrite($admin = $server->connect(), "maxqueue limited 1\n");
fgets($admin);
assertThrows(RsFullException::class, fn () => $queue->push('more'), 'maxqueue');
$queue->pop(0)->retry();
$job = $queue->pop(PATIENCE);
assertSame(['only', 2], [$job->payload(), $job->attempts()], 'a retry in a full queue');
echo "ok\n";
?>
--EXPECT--
ok
