--TEST--
Connections to gearmand outlast a long job and FPM requests, and a forked child makes its own
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

$server = GearmanServer::start();
$queue = new RsQueue('jobs', backend: $dsn = $server->dsn());

// There is no lease or heartbeat, so a worker may even stand still for longer than its timeout.
$queue->push('long');
$worker = spawnWorker($server->dsn(['timeout' => 1]))->stop();
assertSame(null, $queue->pop(1.5));
assertTrue($worker->resume()->send()->result());
awaitCounts($queue);

$queue->push("the parent's");
$job = $queue->pop(0, ttl: PATIENCE);
$queue->push("the child's");
if (($child = pcntl_fork()) === 0) {
    assertThrows(RsLockLostException::class, $job->ack(...));
    assertSame(["the child's"], drain($queue));
    $queue->push('from the child');
    exit(0);
}
pcntl_waitpid($child, $status);
assertSame(0, $status);
assertCounts($queue, ready: 1, running: 1);
$job->ack();
assertSame(['from the child'], drain($queue));

$queue->push('orphaned');
$parent = spawn(function () use ($dsn) {
    $job = (new RsQueue('jobs', backend: $dsn))->pop(0, ttl: PATIENCE);
    pcntl_fork() === 0 && say(getmypid());
    sleep(PATIENCE);
});
$orphan = (int) $parent->number();
defer(fn () => killProcess($orphan));
$parent->signal(SIGKILL);
$job = $queue->pop(PATIENCE);
assertSame(2, $job->attempts(), 'while a child of its worker lives');
$job->ack();

$fpm = startFpm(['pm.max_children' => 1]);
$request = fn ()
    => $fpm->request(function () use ($dsn) {
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->push('from a request');
        $GLOBALS['job'] = $queue->pop(0);
        $sockets = preg_grep('/^socket:/', array_map(fn ($fd) => (string) @readlink($fd), glob('/proc/self/fd/*')));
        return array_values($sockets);
    })->result();
$first = $request();
awaitCounts($queue, ready: 1);
$job = $queue->pop(0);
assertSame(2, $job->attempts(), 'a job that a request left unanswered');
$job->ack();
assertSame(1, count(array_diff($request(), $first)), "new sockets, with the web server's");
echo "ok\n";
?>
--EXPECT--
ok
