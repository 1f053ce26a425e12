--TEST--
A full shm queue refuses push(), forgets nothing early, and can still be drained
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', size: '256K', backend: $dsn);
$payload = str_repeat('p', 400);
$first = $queue->push($payload);
$room = 1 + fillQueue($queue, $payload);
assertBetween(300, 410, $room, 'jobs of 640 bytes');
assertBetween($queue->stats()['used'], 272 << 10, $queue->stats()['size']);
assertThrows(RsFullException::class, fn () => $queue->push($payload), '"jobs" is full', '262144', 'Raise $size');
assertThrows(RsFullException::class, fn () => $queue->push(str_repeat('p', 256 << 10)), 'too large', 'Raise $size');
assertSame($first, $queue->push($payload, id: $first));
assertCounts($queue, ready: $room);

// What the workers have to say is kept whole, past the limit.
while ($job = $queue->pop(0)) {
    $job->progress(0.5, str_repeat('m', 1000));
    $job->fail(str_repeat('r', 1000));
}
assertSame(array_fill(0, $room, str_repeat('r', 1000)), array_column($queue->failed($room), 'error'));
array_map($queue->requeue(...), $ids = array_map(strval(...), array_keys($queue->failed($room))));
$queue->consume(fn (RsJob $job) => str_repeat($job->id(), 600), idleTimeout: 0);
assertSame(0, fillQueue($queue, $payload), 'jobs that fit beside the results');
foreach ($ids as $id) {
    assertSame(str_repeat($id, 600), $queue->await($id, 0));
}

// The limit is each object's own.
(new RsQueue('jobs', backend: $dsn))->push('unlimited');
assertSame(['unlimited'], drain($queue));
$queue->clear();
assertBetween(0.9 * $room, INF, fillQueue($queue, $payload), 'jobs that fit after clear()');

// Jobs whose keep has passed make way.
$brief = new RsQueue('brief', keep: 0.05, size: '64K', backend: $dsn);
$room = fillQueue($brief, 'job');
$last = $brief->jobs('ready', $room)[$room - 1]['id'];
drain($brief);
eventually(fn () => $brief->status($last) === null);
$brief->push(str_repeat('p', 20_000));

// Only where the namespace has no room is a text cut, or a result dropped, and each says so.
$tight = new RsQueue('jobs', backend: shmDsn() . '?max_size=4M');
[$lost, $cut] = [$tight->push('result'), $tight->push('reason')];
fillQueue($tight, str_repeat('p', 10_000));
assertThrows(RsFullException::class, fn () => $tight->push(str_repeat('p', 10_000)), 'is full', 'max_size');
$tight->pop(0)->ack(str_repeat('r', 5 << 20));
assertThrows(RsException::class, fn () => $tight->await($lost), 'no room for its result');
$reason = str_repeat('r', 65_536);
while ($job = $tight->pop(0)) {
    $job->fail($reason);
}
$errors = array_values(array_unique(array_column($tight->failed(1000), 'error')));
assertSame([$reason, str_repeat('r', 133) . '…'], array_slice($errors, 0, 2));
assertSame($reason, $tight->status($cut)['error']);
echo "ok\n";
?>
--EXPECT--
ok
