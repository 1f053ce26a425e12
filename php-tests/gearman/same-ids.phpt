--TEST--
With status=, another program's jobs that share an id each run out of attempts, and each move
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

$server = GearmanServer::start();
$dsn = withStatus($server->dsn(['payload' => 'raw']), shmDsn());
$queue = new RsQueue('jobs', maxAttempts: 1, backend: $dsn);
$submit = fn (string $data) => runCommand($server->tool('-b', '-u', 'nightly', '-f', 'jobs', $data));

// The first keeps the id's record, so the others run without one.
$submit('fails');
$queue->pop(0)->fail('no');
$submit('poison');
spawnWorker($dsn)->kill();
awaitCounts($queue, ready: 1, failed: 1);
assertSame(null, $queue->pop(0));
assertCounts($queue, failed: 2);

$submit('ready');
$target = new RsQueue('jobs', backend: $to = shmDsn());
runCommand(rsipcCommand($dsn, 'move', 'jobs', "--to=$to"));
$failed = array_column($target->failed(), 'error', 'payload');
assertSame(['fails' => 'no', 'poison' => 'The worker died without answering'], $failed);
assertSame(['ready'], drain($target));
assertCounts($queue);
echo "ok\n";
?>
--EXPECT--
ok
