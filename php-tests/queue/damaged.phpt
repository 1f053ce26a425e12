--TEST--
A damaged shm queue gives exceptions, never a crash or a hang
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn() . '?timeout=0.05';
mt_srand(5);
$refusals = 0;
for ($round = 0; $round < 60; $round++) {
    $queue = new RsQueue('jobs', size: 65536, backend: $dsn);
    $push = fn (int $number) => $queue->push(str_repeat('p', 20 * $number), $number % 3 ? 0 : 60, "$number");
    array_map($push, range(1, 20));
    $queue->pop(0)->fail('no');
    $queue->pop(0)->ack('yes');
    $job = $queue->pop(0);

    $file = fopen(folderOf($dsn) . '/jobs.queue', 'r+');
    // The words that are not 0, but for the header, the latch and the undo log's old entries.
    $inUse = array_keys(array_filter(unpack('V*', stream_get_contents($file, 1 << 20))));
    $inUse = array_values(array_filter($inUse, fn (int $word) => $word > 130 && ($word < 1883 || $word > 4096)));
    for ($word = 0; $word < 60; $word++) {
        fseek($file, 4 * ($inUse[mt_rand(0, count($inUse) - 1)] - 1));
        fwrite($file, pack('V', [0, mt_rand(2048, 9000), mt_rand(), -1][mt_rand(0, 3)]));
    }
    fclose($file);

    ini_set('error_log', tempPath());
    $uses = [
        $queue->counts(...),
        $queue->failed(...),
        fn () => array_map($queue->jobs(...), ['ready', 'delayed', 'running', 'done']),
        fn () => $queue->pushMany(range(1, 10), group: 'g'),
        fn () => $queue->cancel('12'),
        fn () => $job->ack('result'),
        fn () => array_map($queue->status(...), array_map(strval(...), range(1, 20))),
        fn () => array_map($push, range(15, 30)),
        fn () => array_map($queue->forget(...), ['1', '2', '3', '9']),
        fn () => $queue->consume(fn (RsJob $job) => $job->payload(), 50, 0),
        $queue->clear(...),
    ];
    foreach ($uses as $use) {
        try {
            $use();
        } catch (RsException $refusal) {
            $refusals += (int) str_contains($refusal->getMessage(), 'damaged');
        }
    }
    $queue->destroy();
}
assertBetween(60, INF, $refusals, 'reports of damage');
echo "ok\n";
?>
--EXPECT--
ok
