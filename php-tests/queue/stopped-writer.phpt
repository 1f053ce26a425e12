--TEST--
Behind a writer that is stopped in the middle of a step, readers go on and writers time out; a survivor undoes it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn() . '?timeout=0.05';
$queue = new RsQueue('jobs', maxAttempts: null, size: 65536, backend: $dsn);
$room = fillQueue($queue, 'job');
// The low half of the undo log's mark, as docs/formats/queue.md places it.
$isHalfDone = fn () => queueBytes($dsn, 7520, 4) !== "\0\0\0\0";

for ($round = 0; $round < 15; $round++) {
    $queue->clear();
    $held = [$queue->push('answered late'), $queue->push('dropped')];
    [$late, $dropped] = [$queue->pop(0), $queue->pop(0)];
    $ids = array_map(fn () => $queue->push(str_repeat('p', 300)), range(1, 20));
    $writer = spawn(function () use ($dsn) {
        $queue = new RsQueue('jobs', size: 65536, backend: $dsn);
        say('writing');
        while ($job = $queue->pop(0)) {
            $job->progress(0.5, 'half');
            $job->retry();
        }
    })->expect('writing');
    $writer->stopWhen($isHalfDone, 'a stop inside a step');

    $counts = $queue->counts();
    assertSame(22, $counts['ready'] + $counts['running']);
    $states = array_count_values(array_map(fn (string $id) => $queue->status($id)['state'], $ids));
    assertSame($counts['ready'], $states['ready']);
    assertSame($counts['ready'], rsipc_inspect($dsn)['queues'][0]['ready']);
    assertThrows(RsTimeoutException::class, fn () => $queue->push('refused'), 'stopped');
    assertThrows(RsTimeoutException::class, fn () => $queue->pop(0), 'Nothing was changed');
    ini_set('error_log', tempPath());
    unset($dropped);

    // The hook runs only after the answer has timed out behind the writer.
    rsipc_on_wait(function () use ($writer, $queue, $held) {
        rsipc_on_wait(null);
        assertStatus($queue, $held[0], state: 'running');
        $writer->kill();
    });
    $late->ack('at last');
    assertSame('at last', $queue->await($held[0]));
    assertCounts($queue, ready: 21);
    $payloads = array_count_values(drain($queue));
    assertSame([1, 20], [$payloads['dropped'], $payloads[str_repeat('p', 300)]]);
    array_map($queue->forget(...), [...$held, ...$ids]);
    assertSame(0, $queue->stats()['used']);
    assertBetween($room - 42, INF, fillQueue($queue, 'job'), 'room, but for two pages that may have changed pools');
}
echo "ok\n";
?>
--EXPECT--
ok
