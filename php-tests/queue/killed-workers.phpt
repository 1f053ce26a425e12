--TEST--
1,500 jobs while workers are killed 60 times: every result arrives, with at most one extra delivery a kill
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup progress', function (string $dsn) {
    $queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn);
    $log = tempPath();
    $start = fn ()
        => spawn(function () use ($dsn, $log) {
            (new RsQueue('jobs', backend: $dsn))->consume(function (RsJob $job) use ($log) {
                file_put_contents($log, '.', FILE_APPEND);
                $job->progress(0.5, 'half');
                usleep(random_int(0, 1) * 2000);
                return $job->payload() ** 2;
            });
        });
    $workers = [$start(), $start(), $start()];

    $ids = [];
    for ($kill = 0; $kill < 60; $kill++) {
        while (count($ids) < 25 * ($kill + 1)) {
            $ids[] = $queue->push(count($ids));
        }
        usleep(random_int(0, 3000));
        $workers[$kill % 3]->kill();
        $workers[$kill % 3] = $start();
    }

    $attempts = 0;
    foreach ($ids as $number => $id) {
        assertSame($number ** 2, $queue->await($id, PATIENCE));
        $attempts += $queue->status($id)['attempts'];
    }
    assertBetween(1501, 1560, $attempts, 'deliveries');
    assertBetween(1500, $attempts, filesize($log), 'calls of the handler');
    assertCounts($queue);
});
echo "ok\n";
?>
--EXPECT--
ok
