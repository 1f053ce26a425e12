--TEST--
A damaged shm queue gives exceptions, never a crash or a hang
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn() . '?timeout=0.05';
mt_srand(5);
$refusals = 0;
for ($round = 0; $round < 200; $round++) {
    $queue = new RsQueue('jobs', size: 65536, backend: $dsn);
    $push = fn (int $number) => $queue->push(str_repeat('p', 20 * $number), $number % 3 ? 0 : 60, "$number");
    array_map($push, range(1, 20));
    $queue->pop(0)->fail('no');
    $queue->pop(0)->ack('yes');
    $job = $queue->pop(0);

    $file = fopen(folderOf($dsn) . '/jobs.queue', 'r+');
    for ($word = 0; $word < 60; $word++) {
        fseek($file, 4 * ($word < 2 ? mt_rand(17, 115) : mt_rand(1152, 3500)));
        fwrite($file, pack('V', [0, mt_rand(1, 60), mt_rand(), -1][mt_rand(0, 3)]));
    }
    fclose($file);

    ini_set('error_log', tempPath());
    $uses = [
        $queue->counts(...),
        $queue->failed(...),
        fn () => $job->ack('result'),
        fn () => array_map($queue->status(...), array_map(strval(...), range(1, 20))),
        fn () => array_map($push, range(15, 30)),
        fn () => array_map($queue->forget(...), ['1', '2', '3', '9']),
        fn () => $queue->consume(fn (RsJob $job) => $job->payload(), 50, 0),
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
assertBetween(200, INF, $refusals, 'reports of damage');
echo "ok\n";
?>
--EXPECT--
ok
