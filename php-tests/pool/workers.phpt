--TEST--
A pool's workers take jobs side by side, and each job once
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pool = spawnPool($dsn, ['workers' => 3]);
    $gate = tempPath();
    $workers = [];
    foreach (['a', 'b', 'c'] as $id) {
        $workers[$id] = workerOf($pool, $queue->push(['wait for file', $gate], id: $id));
    }
    assertSame(3, count(array_unique($workers)));
    assertSame(4, count(childrenOf($pool->pid)), 'three workers and a guard');

    $ids = array_map(fn () => $queue->push(['pid']), range(1, 50));
    touch($gate);
    foreach ($workers as $id => $pid) {
        assertSame($pid, $queue->await($id, PATIENCE));
    }
    foreach ($ids as $id) {
        assertTrue(in_array($queue->await($id, PATIENCE), $workers, true));
        assertSame(1, $queue->status($id)['attempts']);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
