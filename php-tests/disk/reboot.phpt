--TEST--
After 60 kills, and then a loss of every process and of /dev/shm, each confirmed job is there in its state
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = 'local://shop?dir=' . tempPath();
$boot = fn (Closure $body) => spawnInContainer($body)->result();

$confirmed = $boot(function () use ($dsn) {
    $queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn);
    $start = fn ()
        => spawn(function () use ($dsn) {
            (new RsQueue('jobs', backend: $dsn))->consume(fn (RsJob $job) => $job->payload() ** 2);
        });
    [$workers, $ids] = [[$start(), $start()], []];
    for ($kill = 0; $kill < 60; $kill++) {
        array_push($ids, ...$queue->pushMany(range(25 * $kill, 25 * $kill + 24)));
        usleep(random_int(0, 3000));
        $workers[$kill % 2]->kill();
        $workers[$kill % 2] = $start();
    }
    array_map(fn (string $id) => $queue->await($id, PATIENCE), $ids);
    array_map(fn ($worker) => $worker->kill(), $workers);

    $queue->push('fails', id: 'failed');
    $queue->pop(0)->fail('no such customer');
    (new RsQueue('jobs', keep: 0.05, backend: $dsn))->push('brief', id: 'forgotten');
    $queue->pop(0)->ack();
    $queue->push('runs', id: 'running', group: 'customer');
    $worker = spawnWorker($dsn, ttl: 3600);
    $queue->push('follows', id: 'held', priority: 9, group: 'customer');
    $queue->push('waits', id: 'ready');
    $queue->push('later', 3600, 'delayed');
    $queue->pause();
    assertCounts($queue, ready: 1, delayed: 2, running: 1, failed: 1);
    $worker->kill();
    return [$ids, microtime(true)];
});

$boot(function () use ($dsn, $confirmed) {
    [$ids, $stoppedAt] = $confirmed;
    assertSame([], filesIn('/dev/shm'));
    $queue = new RsQueue('jobs', backend: $dsn);
    foreach ($ids as $number => $id) {
        assertStatus($queue, $id, state: 'done', result: $number ** 2);
    }
    assertStatus($queue, 'failed', state: 'failed', error: 'no such customer');
    assertStatus($queue, 'running', state: 'ready', attempts: 1);
    eventually(fn () => $queue->status('forgotten') === null, 'a keep to pass');
    assertBetween($stoppedAt + 3000, $stoppedAt + 3600, $queue->jobs('delayed')[0]['dueAt'], 'the due time');
    assertSame(null, $queue->pop(0), 'a paused queue');
    $queue->resume();
    assertSame(['runs', 'follows', 'waits'], drain($queue));
    assertCounts($queue, delayed: 1, failed: 1);
});
echo "ok\n";
?>
--EXPECT--
ok
