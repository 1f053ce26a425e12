<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue', function (string $dsn, string $backend) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $work = function (int $jobs) use ($queue) {
        $payload = str_repeat('p', 100);
        for (; $jobs > 0; $jobs--) {
            $queue->push($payload);
            $job = $queue->pop(0);
            $job->ack($jobs % 8 === 0 ? $job->payload() : null);
        }
        return [privateMemory(), openDescriptors()];
    };
    [$memory, $descriptors] = $work(1000);
    [$memoryAfter, $descriptorsAfter] = $work($backend === 'shm' ? 1_000_000 : 5000);
    assertBetween(-INF, 128 << 10, $memoryAfter - $memory, 'growth in bytes');
    assertSame($descriptors, $descriptorsAfter);
    assertCounts($queue);
    $backend === 'shm' && assertSame(8 << 20, filesize(folderOf($dsn) . '/jobs.queue'));
});
echo "ok\n";
?>
