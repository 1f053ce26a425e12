--TEST--
A worker that is cut off between any two frames loses no job on RabbitMQ
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// The plain queue is quicker to declare.
$dsn = amqpDsn(['priorities' => 0]);
$work = [
    'retry' => fn (RsQueue $queue) => $queue->pop(PATIENCE)->retry(0.001),
    'fail' => fn (RsQueue $queue) => $queue->pop(PATIENCE)->fail('no use'),
    'requeue' => fn (RsQueue $queue, string $id) => $queue->requeue($id),
];
ini_set('error_log', '/dev/null');
foreach ($work as $action => $step) {
    $isCut = true;
    // The first seven only log in, and open a channel.
    for ($frames = 8; $isCut; $frames++) {
        $isCut = scoped(function () use ($dsn, $action, $step, $frames): bool {
            $queue = new RsQueue("$action-$frames", maxAttempts: null, backend: $dsn);
            $id = $queue->push('job');
            if ($action === 'requeue') {
                $queue->pop(PATIENCE)->fail('no use');
            }
            [$cutOff, $proxy] = amqpProxy($dsn, $frames);
            if (($worker = pcntl_fork()) === 0) {
                try {
                    $step(new RsQueue("$action-$frames", backend: $cutOff), $id);
                    $proxy->send('finished');
                } finally {
                    posix_kill(getmypid(), SIGKILL);
                }
            }
            $isCut = $proxy->line() === 'cut';
            posix_kill($worker, SIGKILL);
            pcntl_waitpid($worker, $status);
            $isThere = fn () => $queue->pop(0)?->id() === $id || isset($queue->failed(1)[$id]);
            eventually($isThere, "the job, after $frames frames of a $action");
            return $isCut;
        });
    }
    assertTrue($frames > 15, "cuts of a $action");
}
echo "ok\n";
?>
--EXPECT--
ok
