--TEST--
A worker is replaced after maxJobs jobs, or once it is over maxMemory
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);

    $ids = array_map(fn () => $queue->push(['pid']), range(1, 7));
    $pool = spawnPool($dsn, ['maxJobs' => 3]);
    $workers = array_map(fn (string $id) => workerOf($pool, $id), $ids);
    assertSame([3, 3, 1], array_values(array_count_values($workers)));
    assertSame('stopped', $pool->signal(SIGTERM)->result());

    $megabyte = 1 << 20;
    $ids = array_map(fn () => $queue->push(['leak', 40 * $megabyte]), range(1, 3));
    $pool = spawnPool($dsn, ['maxMemory' => 75 * $megabyte]);
    $first = workerOf($pool, $ids[0]);
    assertSame($first, workerOf($pool, $ids[1]));
    assertContains('over maxMemory, and leaves', $pool->line());
    $second = workerOf($pool, $ids[2]);
    assertTrue($second !== $first);
    assertSame([$first, $first, $second], array_map(fn (string $id) => $queue->await($id, PATIENCE), $ids));
    assertSame('stopped', $pool->signal(SIGTERM)->result());

    // Each worker has random numbers of its own, though the manager's generator was seeded.
    $ids = array_map(fn () => $queue->push(['draw']), range(1, 3));
    spawnPool($dsn, ['maxJobs' => 1]);
    assertSame(3, count(array_unique(array_map(fn (string $id) => $queue->await($id, PATIENCE), $ids))));
});
echo "ok\n";
?>
--EXPECT--
ok
