--TEST--
On SIGTERM jobs in hand finish undisturbed, up to the grace period, and no other is taken
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup clear', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);

    // The idle worker's leaving shows that the busy one has been told too.
    foreach ([SIGTERM, SIGINT] as $signal) {
        $pool = spawnPool($dsn, ['workers' => 2, 'grace' => 600]);
        $gate = tempPath();
        $busy = workerOf($pool, $id = $queue->push(['wait for file', $gate]));
        eventually(fn () => count(childrenOf($pool->pid)) === 3, 'both workers');
        $guard = guardOf($pool);
        $pool->signal($signal);
        eventually(fn () => count(childrenOf($pool->pid)) === 2, 'the idle worker to leave');
        $later = $queue->push(['pid']);
        touch($gate);
        assertSame('stopped', $pool->result());
        assertSame($busy, $queue->await($id, 0));
        assertSame(['ready', 0], [$queue->status($later)['state'], $queue->status($later)['attempts']]);
        assertSame([null, null], [processState($busy), processState($guard)]);
        $queue->clear();
    }

    $pool = spawnPool($dsn, ['grace' => 600]);
    workerOf($pool, $queue->push(['sleep', 1], id: 'sleeper'));
    assertSame('stopped', $pool->signal(SIGTERM)->result());
    assertTrue($queue->await('sleeper', 0), 'sleeping to the end');

    $pool = spawnPool($dsn, ['grace' => 0.3]);
    $worker = workerOf($pool, $queue->push(['hang once'], id: 'slow'));
    $program = (int) $pool->number();
    $stoppedAt = now();
    $pool->signal(SIGTERM);
    $pool->expect("rsipc pool: worker $worker was killed during job slow: the grace period of 0.3 s is over");
    assertBetween(0.3, INF, now() - $stoppedAt, 'the grace period');
    assertSame('stopped', $pool->result());
    awaitDeath($program);
    assertSame('slow', $queue->pop(PATIENCE)->id());
});
echo "ok\n";
?>
--EXPECT--
ok
