--TEST--
A gearmand that is down, silent or restarted gives an exception in time, which says whether a push may have run
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', '/dev/null');
$server = GearmanServer::startPersistent();
$queue = new RsQueue('jobs', backend: $server->dsn());
$hasty = new RsQueue('jobs', backend: $server->dsn(['timeout' => 0.3]));
$failure = fn (callable $call, string $cause) => assertThrows(RsBackendException::class, $call, $cause);
$connect = fn () => eventually(function () use ($hasty) {
    try {
        return $hasty->counts();
    } catch (RsBackendException) {
        return false;
    }
});

$connect();
$server->process->stop();
assertTrue($failure(fn () => $hasty->push('sent'), 'silent')->mayHaveRun());
assertFalse($failure(fn () => $hasty->push('not sent'), 'silent')->mayHaveRun());
foreach ([fn () => $hasty->pop(0), $hasty->counts(...), $hasty->failed(...), $hasty->clear(...)] as $call) {
    assertFalse($failure($call, 'silent')->mayHaveRun());
}
$server->process->resume();
$job = $queue->pop(PATIENCE);
assertSame('sent', $job->payload());

$queue->push('delayed', 3600);
$server->process->kill();
assertFalse($failure(fn () => $queue->push('refused'), "127.0.0.1:$server->port")->mayHaveRun());
assertThrows(RsLockLostException::class, $job->ack(...));
$failure(fn () => $queue->pop(0.1), 'Cannot connect');
$server->restart();
assertCounts($queue, ready: 1, delayed: 1);

$dsn = $server->dsn();
$worker = spawn(function () use ($dsn) {
    (new RsQueue('jobs', backend: $dsn))->consume(fn (RsJob $job) => say($job->payload()));
}, ['error_log' => '/dev/null'])->expect('sent');
awaitCounts($queue, delayed: 1);
$server->restart();
$queue->push('over a new connection');
$worker->expect('over a new connection');

$queue->clear();
$server->restart();
assertSame(0, $queue->counts()['delayed'], 'a delayed job that was cleared');
echo "ok\n";
?>
--EXPECT--
ok
