--TEST--
A producer that is killed inside push() leaves a whole job or none
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue stats', function (string $dsn) {
    $queue = new RsQueue('jobs', size: 32 << 20, backend: $dsn);
    for ($round = 0; $round < 25; $round++) {
        $producer = spawn(function () use ($dsn) {
            $queue = new RsQueue('jobs', backend: $dsn);
            for ($number = 0; true; $number++) {
                $queue->push(str_repeat("$number,", 5000), id: "$number");
                $number === 20 && say('pushing');
                // Only the last 20 or 21 stay, however late the kill comes.
                $queue->forget((string) ($number - 20));
            }
        })->expect('pushing');
        usleep(random_int(0, 2000));
        $producer->kill();

        for ($ids = []; $job = $queue->pop(0); $job->ack()) {
            assertSame(str_repeat("{$job->id()},", 5000), $job->payload());
            $ids[] = (int) $job->id();
        }
        assertBetween(20, 21, count($ids), 'jobs');
        assertSame(range($ids[0], $ids[0] + count($ids) - 1), $ids);
        assertSame(0, $queue->clear());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
