--TEST--
Memory is flat over 20,000 jobs on shm, and over 5,000 elsewhere
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup', function (string $dsn, string $backend) {
    $queue = new RsQueue('jobs', keep: 0.01, backend: $dsn);
    $work = function (int $jobs) use ($queue) {
        $payload = str_repeat('p', 100);
        for (; $jobs > 0; $jobs--) {
            $queue->push($payload);
            $job = $queue->pop(0);
            $job->ack($jobs % 8 === 0 ? $job->payload() : null);
        }
        return [privateMemory(), openDescriptors()];
    };
    backendHas('lock') && awaitRenewals($dsn);
    [$memory, $descriptors] = $work(1000);
    [$memoryAfter, $descriptorsAfter] = $work($backend === 'shm' ? 20_000 : 5000);
    assertBetween(-INF, 128 << 10, $memoryAfter - $memory, 'growth in bytes');
    assertSame($descriptors, $descriptorsAfter);
    assertCounts($queue);
    $backend === 'shm' && assertBetween(1, 4 << 20, $queue->stats()['size'], 'bytes');
});
echo "ok\n";
?>
--EXPECT--
ok
