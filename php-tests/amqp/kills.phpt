--TEST--
A worker that is cut off between any two frames loses no job on RabbitMQ
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn(['priorities' => 0]);
$work = [
    'retry' => fn (RsQueue $queue) => $queue->pop(PATIENCE)->retry(0.001),
    'fail' => fn (RsQueue $queue) => $queue->pop(PATIENCE)->fail('no use'),
    'requeue' => fn (RsQueue $queue, string $id) => $queue->requeue($id),
];

/** Takes jobs until this one comes. Copies of earlier ones may come first. */
function popJob(RsQueue $queue, string $id): ?RsJob
{
    while (($job = $queue->pop(0)) && $job->id() !== $id) {
        $job->ack();
    }
    return $job;
}

foreach ($work as $action => $step) {
    $queue = new RsQueue($action, maxAttempts: null, backend: $dsn);
    $isCut = true;
    // The first seven only log in, and open a channel.
    for ($frames = 8; $isCut; $frames++) {
        $id = $queue->push('job');
        if ($action === 'requeue') {
            popJob($queue, $id)->fail('no use');
        }
        $isCut = scoped(function () use ($dsn, $action, $step, $frames, $id): bool {
            [$cutOff, $proxy] = amqpProxy($dsn, $frames);
            if (($worker = pcntl_fork()) === 0) {
                ini_set('error_log', '/dev/null');
                try {
                    $step(new RsQueue($action, backend: $cutOff), $id);
                    $proxy->send('finished');
                } finally {
                    sleep((int) PATIENCE);
                    posix_kill(getmypid(), SIGKILL);
                }
            }
            $isCut = $proxy->line() === 'cut';
            posix_kill($worker, SIGKILL);
            pcntl_waitpid($worker, $status);
            return $isCut;
        });
        $find = function () use ($queue, $id): ?RsJob {
            $queue->requeue($id);
            return popJob($queue, $id);
        };
        eventually($find, "the job, after $frames frames of a $action")->ack();
    }
    assertTrue($frames > 20, "cuts of a $action");
}
echo "ok\n";
?>
--EXPECT--
ok
