--TEST--
A pool serves several queues, the first that has a job first, each with its own rules
--FILE--
<?php

use RsIpc\WorkerPool;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup pop-any', function (string $dsn) {
    [$high, $low] = [new RsQueue('high', backend: $dsn), new RsQueue('low', maxAttempts: 1, backend: $dsn)];
    $low->push(['pid'], id: 'c');
    $high->push(['pid'], id: 'a');
    $high->push(['pid'], id: 'b');
    $pool = spawnPool($dsn, ['queues' => ['high', 'low'], 'log' => 'say'], ['error_log' => '/dev/null']);
    array_map(fn (string $id) => workerOf($pool, $id), ['a', 'b', 'c']);
    foreach ([$low, $high, $low] as $queue) {
        $id = $queue->push(['pid']);
        assertSame(workerOf($pool, $id), $queue->await($id, PATIENCE));
    }
    workerOf($pool, $id = $low->push(['throw', "no luck\n\e[2J"], id: 'd'));
    assertContains('rsipc pool: job d threw on attempt 1: DomainException: no luck\n\033[2J in ', $pool->line());
    assertThrows(RsJobFailedException::class, fn () => $low->await($id, PATIENCE), 'no luck');
    assertSame('stopped', $pool->signal(SIGTERM)->result());

    array_map(fn (RsQueue $queue) => $queue->push('job'), [$low, $high, $low]);
    $seen = [];
    $count = RsQueue::consumeAny([$high, $low], function (RsJob $job) use (&$seen, $low) {
        $seen[] = $job->queue();
        count($seen) === 2 && $low->stop();
    });
    assertSame([2, ['high', 'low']], [$count, $seen]);
    assertSame(1, RsQueue::consumeAny([$high, $low], fn () => null, idleTimeout: 0));

    assertThrows(ValueError::class, fn () => new WorkerPool([], 'strlen'), 'empty');
    assertThrows(TypeError::class, fn () => new WorkerPool(['high'], 'strlen'), 'RsQueue');
    $apart = [$high, new RsQueue('low', backend: shmDsn())];
    assertThrows(ValueError::class, fn () => new WorkerPool($apart, 'strlen'), 'one back end');
});
echo "ok\n";
?>
--EXPECT--
ok
