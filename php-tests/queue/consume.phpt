--TEST--
consume() acknowledges what a handler returns, and retries what it throws
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup delay', function (string $dsn) {
    ini_set('error_log', $log = tempPath());
    $queue = new RsQueue('jobs', maxAttempts: 2, backend: $dsn);
    $ids = array_map($queue->push(...), [1, 2, 3]);
    $double = fn (RsJob $job) => 2 * $job->payload();
    assertSame([0, 2], [$queue->consume($double, maxJobs: 0), $queue->consume($double, maxJobs: 2)]);
    $start = now();
    assertSame(1, $queue->consume($double, idleTimeout: 0.05));
    assertBetween(0.05, INF, now() - $start);
    assertSame([2, 4, 6], array_map($queue->await(...), $ids));

    $id = $queue->push('throws');
    $start = now();
    $queue->consume(fn () => throw new class ('disk full') extends Error {
    }, 1);
    assertStatus($queue, $id, attempts: 1, error: 'Error@anonymous: disk full');
    $queue->consume(fn () => throw new LogicException(str_repeat('é', 50_000)), 1);
    assertBetween(0.5, INF, now() - $start, 'the back-off');
    assertStatus($queue, $id, state: 'failed', error: 'LogicException: ' . str_repeat('é', 32_758) . '…');

    $id = $queue->push('unstorable');
    $queue->consume(fn () => strlen(...), 1);
    assertStatus($queue, $id, state: 'failed', attempts: 1);
    assertContains("The result cannot be stored. Exception: Serialization of 'Closure'", $queue->status($id)['error']);

    $id = $queue->push('answers for itself');
    $queue->consume(fn (RsJob $job) => $job->ack('mine') ?? throw new LogicException('afterwards'), 1);
    assertSame('mine', $queue->await($id));
    assertContains('LogicException: afterwards', file_get_contents($log));

    if (backendHas('revoke')) {
        $queue->push('taken away');
        assertSame(1, $queue->consume(fn () => $queue->clear(), 1));
        assertContains('an answer came too late', file_get_contents($log));
    }

    $id = $queue->push('exits');
    assertSame(7, spawn(function () use ($dsn) {
        (new RsQueue('jobs', backend: $dsn))->consume(fn () => exit(7));
    })->wait());
    assertStatus($queue, $id, state: 'ready', error: 'The worker let go of the job without answering');
});
echo "ok\n";
?>
--EXPECT--
ok
