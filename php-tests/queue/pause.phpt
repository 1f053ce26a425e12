--TEST--
pause() stops the delivery for every process, until resume()
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue pause stats', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->pause();
    $queue->pause();
    $queue->push('dropped');
    assertSame([null, 1, true], [$queue->pop(0), $queue->clear(), $queue->stats()['paused']]);
    $queue->destroy();
    assertFalse($queue->stats()['paused']);

    $running = $queue->push('running');
    $job = $queue->pop(0);
    spawn(fn () => (new RsQueue('jobs', backend: $dsn))->pause())->result();
    $work = function () use ($dsn) {
        say('waiting');
        $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
        say('working');
        $job->ack(hear());
    };
    $workers = array_map(fn () => spawn($work)->expect('waiting')->awaitSleep(), range(1, 3));
    array_map($queue->push(...), [1, 2, 3]);
    $job->ack('finished');
    assertSame(['finished', null], [$queue->await($running, 0), $queue->pop(0.15)]);
    assertCounts($queue, ready: 3);

    $queue->resume();
    array_map(fn ($worker) => $worker->expect('working'), $workers);
    assertCounts($queue, running: 3);
});
echo "ok\n";
?>
--EXPECT--
ok
