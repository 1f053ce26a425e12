--TEST--
Pools share a rate limit, and a worker that waits holds neither a job nor a turn
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue rate-limit', function (string $dsn, string $backend) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pools = array_map(fn () => spawnPool($dsn, ['workers' => 3, 'rateLimit' => [50, 1, 1]]), [1, 2]);
    $start = now();
    $ids = array_map(fn () => $queue->push(['pid']), range(0, 20));
    array_map(fn (string $id) => $queue->await($id, PATIENCE), $ids);
    assertBetween(20 / 50, INF, now() - $start);
    array_map(fn ($pool) => $pool->signal(SIGTERM)->wait(), $pools);

    // Three turns, and no more during this test. The time limit does not count the wait for one.
    $limiter = new RsRateLimiter('jobs', 3, 3000, backend: $dsn);
    $limiter->reset();
    $canPause = in_array('pause', backends()[$backend][1], true);
    $pool = spawnPool($dsn, ['rateLimit' => [3, 3000], 'timeLimit' => 1000]);
    $worker = workerOf($pool, $id = $queue->push(['pid']));
    $queue->await($id, PATIENCE);
    $letLook = function () use ($worker) {
        $naps = fn () => (int) explode('voluntary_ctxt_switches:', file_get_contents("/proc/$worker/status"))[1];
        $goal = $naps() + 12;
        eventually(fn () => $naps() > $goal, 'the worker to look several times');
    };
    $queue->push(['pid'], delay: 1000);
    $letLook();
    $canPause && $queue->pause();
    $canPause && $queue->push(['pid'], id: 'a');
    $letLook();
    assertSame(2, $limiter->attempt(cost: 0)['remaining'], 'turns that an idle worker has left');

    array_map(fn (string $id) => $queue->push(['pid'], id: $id), ['a', 'b', 'c', 'd']);
    $canPause && $queue->resume();
    array_map(fn (string $id) => workerOf($pool, $id), ['a', 'b']);
    $queue->await('b', PATIENCE);
    assertSame([2, 0], [$queue->counts()['ready'], $queue->counts()['running']]);
    $limiter->reset();
    array_map(fn (string $id) => workerOf($pool, $id), ['c', 'd']);
    assertSame(1, $queue->status('c')['attempts']);
    assertSame('stopped', $pool->signal(SIGTERM)->result());

    // Looking must also find the job of a worker that has died.
    $limiter->reset();
    $pool = spawnPool($dsn, ['rateLimit' => [3, 3000]], ['error_log' => '/dev/null']);
    $worker = workerOf($pool, $id = $queue->push(['wait for file', $gate = tempPath()]));
    killProcess($worker);
    workerOf($pool, $id);
    touch($gate);
    $queue->await($id, PATIENCE);
});
echo "ok\n";
?>
--EXPECT--
ok
