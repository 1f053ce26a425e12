--TEST--
A job that passes the time limit has its worker killed, with what it started; waiting for a job is not timed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup delay', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pool = spawnPool($dsn, ['timeLimit' => 1.5]);

    $first = workerOf($pool, $queue->push(['pid'], id: 'quick'));
    $pushedAt = now();
    assertSame($first, workerOf($pool, $queue->push(['hang once'], delay: 1.6, id: 'slow')));
    $program = (int) $pool->number();
    $pool->expect("rsipc pool: worker $first was killed during job slow: the time limit of 1.5 s has passed");
    assertBetween(3.0, INF, now() - $pushedAt, 'the delay and the limit');
    awaitDeath($first, $program);

    assertSame(workerOf($pool, 'slow'), $queue->await('slow', PATIENCE));
    assertSame(2, $queue->status('slow')['attempts']);
});
echo "ok\n";
?>
--EXPECT--
ok
