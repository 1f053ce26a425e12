--TEST--
When the manager is killed its workers end, busy or idle, with what they started
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);

    foreach ([false, true] as $guardDiesFirst) {
        // The guard's long silence must not pass for the manager's end.
        $pool = spawnPool($dsn, ['workers' => 2], ['default_socket_timeout' => '0']);
        workerOf($pool, $id = $queue->push(['hang once']));
        $program = (int) $pool->number();
        $idle = workerOf($pool, $queue->push(['pid'], id: "other $id"));
        assertSame($idle, $queue->await("other $id", PATIENCE));
        if ($guardDiesFirst) {
            killProcess(guardOf($pool));
            guardOf($pool);
            $pool->awaitSleep();
        }
        $children = childrenOf($pool->pid);
        assertSame(3, count($children));

        $pool->kill();
        awaitDeath($program, ...$children);
        assertSame('', $pool->output());
        $job = $queue->pop(PATIENCE);
        assertSame([$id, 2], [$job->id(), $job->attempts()]);
        $job->ack();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
