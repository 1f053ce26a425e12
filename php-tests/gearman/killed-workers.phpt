--TEST--
1,500 jobs on Gearman, with 60 killed workers and a restart of a persistent server: none is lost
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

$server = GearmanServer::startPersistent();
$queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn = $server->dsn());
$log = tempPath();
// Each kind of answer, so that kills land between the packets of each.
$start = fn ()
    => spawn(function () use ($dsn, $log) {
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->pop(0)?->release();
        say('up');
        $queue->consume(function (RsJob $job) use ($log) {
            $number = $job->payload();
            usleep(random_int(0, 1) * 2000);
            try {
                $job->progress(0.5);
                match (true) {
                    $number % 7 === 0 && $job->attempts() === 1 => $job->retry($number % 2 * 0.1),
                    $number % 50 === 0 => $job->fail('as planned'),
                    default => file_put_contents($log, "$number\n", FILE_APPEND),
                };
            } catch (RsLockLostException) {
                // The server has restarted.
            }
        });
    }, ['error_log' => '/dev/null']);
$workers = [$start(), $start(), $start()];

for ($kill = $pushed = 0; $kill < 60; $kill++) {
    while ($pushed < 25 * ($kill + 1)) {
        $queue->push($pushed++);
    }
    usleep(random_int(0, 3000));
    if ($kill === 30) {
        array_map(fn ($worker) => $worker->expect('up'), $workers);
        $server->restart();
    }
    $workers[$kill % 3]->kill();
    $workers[$kill % 3] = $start();
}

$unfinished = fn () => array_sum(array_slice($queue->counts(), 0, 3));
eventually(fn () => $unfinished() === 0, 'the queue to empty');
$ends = [...array_map(intval(...), file($log)), ...array_column($queue->failed(1000), 'payload')];
assertSame([], array_diff(range(0, 1499), $ends), 'lost jobs');
assertBetween(1500, 1500 + 60 + 30, count($ends), 'ends, with one more for a kill, and a few for the restart');
echo "ok\n";
?>
--EXPECT--
ok
