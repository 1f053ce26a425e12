--TEST--
A full shm queue refuses push(), can still be drained, and grows in place
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', size: 65536, backend: $dsn);
$payload = str_repeat('p', 400);
$first = $queue->push($payload);
$room = 1 + fillQueue($queue, $payload);
assertSame(75, $room, 'jobs of 4 blocks in 15/16 of 5 pages of 64');
assertThrows(RsFullException::class, fn () => $queue->push($payload), '"jobs" is full', '65536', 'Raise $size');
assertThrows(RsFullException::class, fn () => $queue->push(str_repeat('p', 65536)), 'too large', 'Raise $size');
assertSame($first, $queue->push($payload, id: $first));
assertCounts($queue, ready: $room);

// Reasons are cut, and at last left out, but each says so.
while ($job = $queue->pop(0)) {
    $job->fail(str_repeat('r', 1000));
}
assertSame(
    [str_repeat('r', 1000), str_repeat('r', 153) . '…', '(The queue was too full to keep this text)'],
    array_values(array_unique(array_column($queue->failed($room), 'error'))),
);

// With not one block free, a result has the room of its payload.
$last = array_key_last($queue->failed($room));
$queue->requeue($last);
$job = $queue->pop(0);
$job->progress(0.5, 'no room');
$job->ack(strrev($payload));
assertSame(strrev($payload), $queue->await($last));

array_map($queue->requeue(...), array_keys($queue->failed($room)));
$queue->pop(0)->ack(str_repeat('r', 60_000));
assertThrows(RsException::class, fn () => $queue->await($first), 'no room for its result');
assertSame(strrev($payload), $queue->await($last), 'a done job whose room would not have been enough');
assertSame($room - 2, count(drain($queue)));
assertSame($room, fillQueue($queue, $payload), 'jobs that fit once the done ones make way');

[$job, $worker] = [$queue->pop(0), spawnWorker($dsn)];
$added = spawn(fn () => fillQueue(new RsQueue('jobs', size: 1 << 20, backend: $dsn), $payload))->result();
assertBetween(14 * $room, INF, $added, 'jobs that fit after growth');
assertSame(array_fill(0, $room + $added - 2, $payload), drain($queue));
assertCounts($queue, running: 2);
$job->ack();
assertTrue($worker->send()->result());
echo "ok\n";
?>
--EXPECT--
ok
