--TEST--
A shm queue of format version 1 opens whole, and a job stays with a worker of that version for as long as it lives
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$large = random_bytes(100_000);
$longId = str_repeat('i', 255);
$ids = ['done', 'null', 'failed', 'retried', 'running', 'stalling', 'orphan', 'delayed', $longId, 'a', 'b'];
$old = spawnReleased(function () use ($dsn, $large, $longId, $ids) {
    $queue = new RsQueue('jobs', maxAttempts: 2, backend: $dsn);
    $take = fn (string $id, ?float $ttl = null) => $queue->push("job $id", id: $id) ? $queue->pop(0, $ttl) : null;
    $take('done')->ack($large);
    $take('null')->ack();
    $take('failed')->fail(str_repeat('no', 500));
    $take('retried')->retry(1000);
    $running = $take('running');
    $running->progress(0.25, 'a quarter');
    $stalling = $take('stalling', 1000);
    $queue->push('job orphan', id: 'orphan');
    say('pushed');
    hear();
    $queue->push('later', 500, 'delayed');
    $queue->push($large, id: $longId);
    $queue->push('job a', 0.001, 'a');
    eventually(fn () => $queue->status('a')['state'] === 'ready');
    $queue->push('job b', id: 'b');
    say(base64_encode(serialize([array_map($queue->status(...), $ids), $queue->counts()])));
    hear();
    assertThrows(RsLockLostException::class, fn () => $running->ack());
    assertThrows(RsBackendException::class, fn () => $queue->pop(0), 'format version 2');
    say('refused');
    hear();
})->expect('pushed');
$dying = spawnReleased(function () use ($dsn) {
    $job = (new RsQueue('jobs', backend: $dsn))->pop(0);
    say($job->id());
    hear();
})->expect('orphan');
[$statuses, $counts] = unserialize(base64_decode($old->send()->line()));

$version = fn () => unpack('L', queueBytes($dsn, 16, 4))[1];
assertSame(array_slice($counts, 0, 4), array_slice(rsipc_inspect($dsn)['queues'][0], 1, 4));
assertSame(1, $version(), 'the version after an inspection');

$queue = new RsQueue('jobs', backend: $dsn);
assertSame(2, $version());
assertTrue($statuses === array_map($queue->status(...), $ids), 'every status is as it was');
assertCounts($queue, ready: 3, delayed: 2, running: 3, failed: 1);
assertBetween(-0.1, 0.1, $queue->counts()['oldestReadyAt'] - $counts['oldestReadyAt']);
assertBetween(400, 500, $queue->jobs('delayed')[0]['dueAt'] - microtime(true));
[['pushedAt' => $pushedAt, 'priority' => $priority, 'group' => $group]] = $queue->jobs('ready');
assertSame([null, 0, null], [$pushedAt, $priority, $group]);
assertFalse($queue->add('done', 'again'));

$dying->kill();
assertStatus($queue, 'orphan', state: 'ready', attempts: 1);
assertTrue(['job orphan', $large, 'job a', 'job b'] === drain($queue), 'the order is kept');
$old->send()->expect('refused');
assertSame([null, 2], [$queue->pop(0), $queue->counts()['running']]);
$old->kill();
assertCounts($queue, ready: 2, delayed: 2, failed: 1);
$queue->pop(0)->retry();
assertStatus($queue, 'running', state: 'failed', attempts: 2);
assertSame(['job stalling'], drain($queue));
assertSame(['jobs.queue'], array_map(basename(...), glob(folderOf($dsn) . '/*')));

// A producer and a worker that are cut off at any moment: each confirmed job is there once.
for ($round = 0; $round < 5; $round++) {
    $dsn = shmDsn();
    $old = spawnReleased(function () use ($dsn) {
        $queue = new RsQueue('jobs', backend: $dsn);
        for ($number = 0; $number < 1000; $number++) {
            $queue->push($number, id: "$number");
            $number % 2 && $queue->pop(0)->ack();
            $number === 100 && say('working');
        }
        hear();
    })->expect('working');
    $round % 2 && $old->kill();
    $queue = new RsQueue('jobs', backend: $dsn);
    $round % 2 || $old->kill();
    $numbers = [...array_map(intval(...), array_column($queue->jobs('done', 1000), 'id')), ...drain($queue)];
    assertSame(range(0, max(100, count($numbers) - 1)), $numbers);
}
echo "ok\n";
?>
--EXPECT--
ok
