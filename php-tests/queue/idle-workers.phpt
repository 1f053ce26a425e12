--TEST--
Of the workers that sleep on a shm queue, one watches for deaths, and another takes over when it leaves
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn);
$queue->push('job');
$busy = spawnWorker($dsn);
$sleep = function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    say('waiting');
    $queue->pop(PATIENCE)->ack();
};
$sleepers = array_map(fn () => spawn($sleep)->expect('waiting')->awaitSleep(), range(1, 2));

// `watched_until`, as docs/formats/queue.md places it.
$isWatched = fn () => unpack('Q', queueBytes($dsn, 568, 8))[1] > hrtime(true);
eventually($isWatched);
$sleeps = systemCallsOf(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->pop(0);
    traced(fn () => $queue->pop(1));
});
assertBetween(1, 35, count(preg_grep('/FUTEX_WAIT/', $sleeps)), 'sleeps in a second, where watching takes 50');

$busy->kill();
eventually(fn () => $queue->stats()['done'] === 1);
eventually($isWatched);
$queue->push('job');
array_map(fn ($sleeper) => $sleeper->wait(), $sleepers);
assertSame(2, $queue->stats()['done']);
echo "ok\n";
?>
--EXPECT--
ok
