--TEST--
On every topology a lease lasts while its holder lives, and ends when that is killed or stopped
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// All topologies go through each step together, so that the leases pass once.
$dsns = array_map(fn (Closure $newDsn) => $newDsn(), redisTopologies());
$workers = $stopped = $tokens = [];
foreach ($dsns as $topology => $dsn) {
    $workers[$topology] = spawn(function () use ($dsn) {
        $holds = [new RsLock('sole', backend: $dsn), new RsLock('shared', backend: $dsn)];
        $holds[] = new RsSemaphore('permits', 2, backend: $dsn);
        $holds[0]->acquire();
        $holds[1]->acquire(shared: true);
        $holds[2]->acquire();
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->push('long');
        $job = $queue->pop();
        // It sleeps, blocks in a read, and on one topology computes.
        time_sleep_until(microtime(true) + 2 * REDIS_LEASE);
        for ($end = now() + REDIS_LEASE; str_contains($dsn, '+unix') && now() < $end;) {
            continue;
        }
        hear();
        $job->ack($job->attempts());
        return [...array_map(fn ($hold) => $hold->release(), $holds), $queue->await($job->id())];
    });
    eventually(fn () => (new RsQueue('jobs', backend: $dsn))->counts()['running'] === 1);

    spawnHolder($dsn, 'killed')->kill();
    $stopped[$topology] = spawnFencedHolder($dsn, 'stopped');
    $tokens[$topology] = (int) $stopped[$topology]->line();
    $stopped[$topology]->stop();
}
$start = now();

time_sleep_until(microtime(true) + REDIS_LEASE + 0.01);
foreach ($dsns as $topology => $dsn) {
    assertTrue(canAcquire($dsn, 'killed'), "a lease after the kill, on $topology");
    assertBetween($tokens[$topology] + 1, PHP_INT_MAX, nextFence($dsn, 'stopped'), "the successor's token");
    assertSame('lost', $stopped[$topology]->resume()->send()->result(), $topology);
}

do {
    usleep(200_000);
    foreach ($dsns as $topology => $dsn) {
        assertFalse(canAcquire($dsn, 'sole') || canAcquire($dsn, 'shared'), $topology);
        assertSame(null, (new RsQueue('jobs', backend: $dsn))->pop(0), $topology);
    }
} while (now() - $start < 5 * REDIS_LEASE);
foreach ($workers as $topology => $worker) {
    assertSame([true, true, true, 1], $worker->send()->result(), $topology);
}
echo "ok\n";
?>
--EXPECT--
ok
