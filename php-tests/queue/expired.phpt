--TEST--
On shm, jobs whose keep has passed make way for results, and keep no push from ending
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// A backlog: nobody pushes, and the worker is never idle.
$dsn = shmDsn();
$queue = new RsQueue('jobs', keep: 0.000001, backend: $dsn);
$queue->pushMany(range(1, 300));
$queue->consume(fn () => str_repeat('r', 100_000), 300);
assertBetween(1, 4 << 20, stat(folderOf($dsn) . '/jobs.queue')['blocks'] * 512, 'bytes after 30 MB of results');

// Results that expire together, in a namespace that they fill.
$dsn = shmDsn() . '?max_size=4M';
$brief = new RsQueue('jobs', keep: 0.3, backend: $dsn);
$ids = $brief->pushMany(range(1, 30));
$kept = (new RsQueue('jobs', backend: $dsn))->push('kept');
$brief->consume(fn () => str_repeat('r', 100_000), 30);
eventually(fn () => $brief->status(end($ids)) === null);
$brief->pop(0)->ack($result = str_repeat('r', 2 << 20));
assertTrue($result === $brief->await($kept, 0));

// Some job expires during each try of a batch that will never fit.
$dsn = shmDsn();
for ($i = 1; $i <= 3000; $i++) {
    $queue = new RsQueue('jobs', keep: $i / 100, size: '3M', backend: $dsn);
    $last = $queue->push($i);
}
$queue->consume(fn () => null, 3000);
assertThrows(RsFullException::class, fn () => $queue->pushMany(range(1, 20_000)), 'Raise $size');
assertSame('done', $queue->status($last)['state'] ?? null);
echo "ok\n";
?>
--EXPECT--
ok
