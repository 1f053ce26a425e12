--TEST--
On shm a small size holds beside objects with larger ones: neither full too soon, nor leaking past it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$open = fn (string $name, ?string $size) => new RsQueue($name, size: $size, keep: 0, backend: $dsn);
$fill = function (RsQueue $queue): int {
    assertThrows(RsFullException::class, fn () => array_map($queue->push(...), array_fill(0, 10_000, 'x')));
    return $queue->counts()['ready'];
};

// A refused push leaves empty chunks for reuse, each as large as the small size.
$roomy = $open('refused', '5M');
assertThrows(RsFullException::class, fn () => $roomy->push(str_repeat('x', (5 << 20) - 1024)));
assertBetween($fill($open('fresh', '64K')), 1000, $fill($small = $open('refused', '64K')));
assertBetween(60_000, 64 << 10, $small->stats()['used']);
assertBetween(0.95, 1.0, rsipc_inspect($dsn, filter: 'refused')['queues'][0]['fill']);
$small->clear();
$small->push($payload = str_repeat('x', 50_000));
assertThrows(RsFullException::class, fn () => $small->push($payload), 'is full');

$open('close', '1100K')->push('x');
$fill($open('close', '1M'));
assertBetween(0.95, 1.0, rsipc_inspect($dsn, filter: 'close')['queues'][0]['fill']);

// The worker has no size, and producers are killed while they push.
$worker = $open('killed', null);
$worker->push('first');
$worker->pop(0)->ack();
for ($kills = 0; $kills < 30; $kills++) {
    $before = $worker->stats()['pushed'];
    $producer = spawn(function () use ($dsn) {
        [$queue, $payload] = [new RsQueue('killed', size: '4M', backend: $dsn), str_repeat('x', 2 << 20)];
        for ($id = $queue->push('x'); $queue->forget($id); $id = $queue->push($payload)) {
            continue;
        }
    });
    eventually(fn () => $worker->stats()['pushed'] > $before + 2, 'pushes');
    $producer->kill();
    array_map($worker->forget(...), array_column($worker->jobs('ready'), 'id'));
}
assertBetween(1, 8 << 20, $worker->stats()['size'], 'bytes of memory');
echo "ok\n";
?>
--EXPECT--
ok
