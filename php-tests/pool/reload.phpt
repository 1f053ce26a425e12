--TEST--
SIGHUP replaces each worker after its job, with no back-off and no grace period
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pool = spawnPool($dsn, ['workers' => 2, 'grace' => 0]);
    $gate = tempPath();
    $busy = workerOf($pool, $id = $queue->push(['wait for file', $gate]));
    eventually(fn () => count(childrenOf($pool->pid)) === 3, 'both workers');
    [$idle] = array_values(array_diff(childrenOf($pool->pid), [$busy, guardOf($pool)]));

    $pool->signal(SIGHUP)->expect('rsipc pool: got SIGHUP: each worker is replaced after its job');
    awaitDeath($idle);
    $fresh = workerOf($pool, $queue->push(['pid']));
    assertFalse(in_array($fresh, [$idle, $busy], true));
    touch($gate);
    assertSame([$busy, 1], [$queue->await($id, PATIENCE), $queue->status($id)['attempts']]);
    awaitDeath($busy);

    // As from `killall -HUP`.
    posix_kill($fresh, SIGHUP);
    awaitDeath($fresh);
    workerOf($pool, $queue->push(['pid']));
});

$dsn = shmDsn();
$pool = spawn(function () use ($dsn) {
    $setting = 'old';
    pcntl_signal(SIGHUP, function () use (&$setting) {
        $setting = 'new';
    });
    $onStart = function () use (&$setting) {
        say($setting);
    };
    (new RsIpc\WorkerPool(new RsQueue('jobs', backend: $dsn), is_object(...), onStart: $onStart, log: strlen(...)))
        ->run();
});
$pool->expect('old')->signal(SIGHUP)->expect('new');
echo "ok\n";
?>
--EXPECT--
ok
