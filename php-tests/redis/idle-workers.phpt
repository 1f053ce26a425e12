--TEST--
A job wakes one idle worker, and is not lost on one that is dead, stopped or leaving
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['lease' => 1000]);
$queue = new RsQueue('jobs', backend: $dsn);
$idle = fn () => $server->command('EXISTS', 'rsipc:v1:idle:{jobs}:leader')
    + $server->command('ZCARD', 'rsipc:v1:idle:{jobs}:followers');
$start = function () use ($dsn, $idle) {
    $before = $idle();
    $worker = spawn(function () use ($dsn) {
        $queues = [new RsQueue('other', backend: $dsn), new RsQueue('jobs', backend: $dsn)];
        while ($job = RsQueue::popAny($queues)) {
            $job->payload() === 'hold' ? hear() : $job->ack(getmypid());
        }
    });
    eventually(fn () => $idle() > $before, 'the worker to wait');
    return $worker;
};
$workers = array_column(array_map($start, range(1, 12)), null, 'pid');
assertSame([], rsipc_inspect($dsn)['queues']);

// A wake-up goes to one worker's own channel, and a result to the one who awaits it.
$server->command('CONFIG', 'RESETSTAT');
for ($round = 0; $round < 20; $round++) {
    $queue->await($queue->push('job'), PATIENCE);
    eventually(fn () => $idle() === 12);
}
assertBetween(10, 20 * 4, $server->calls('publish'), 'messages');

// Each of a batch gets a worker of its own.
$queue->pushMany(array_fill(0, 5, 'hold'));
eventually(fn () => $queue->counts()['running'] === 5);
foreach ($queue->jobs('running') as ['worker' => $worker]) {
    unset($workers[(int) substr(strrchr($worker, ':'), 1)]);
}
assertSame(7, count($workers));

// The survivor is a follower, and has to notice a delayed job too.
$survivor = array_pop($workers);
foreach (array_values($workers) as $position => $worker) {
    $position % 2 ? $worker->kill() : $worker->stop();
}
assertSame($survivor->pid, $queue->await($queue->push('job'), PATIENCE));
assertSame($survivor->pid, $queue->await($queue->push('job', delay: 0.3), PATIENCE));

// A worker that stops waiting leaves nothing.
assertSame(null, (new RsQueue('quiet', backend: $dsn))->pop(0.05));
assertSame([], preg_grep('/quiet/', $server->keys()));
echo "ok\n";
?>
--EXPECT--
ok
