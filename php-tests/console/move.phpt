--TEST--
rsipc move takes a queue's jobs to another back end, and loses none when it is killed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$fill = function (string $dsn, int $plain) {
    $queue = new RsQueue('jobs', maxAttempts: 2, backend: $dsn, backoff: [60]);
    $queue->push('fails', id: 'failed');
    $queue->pop(0)->fail('reason');
    $queue->pushMany(range(1, $plain));
    $queue->pushMany(['a', 'b', 'c'], priority: -1, group: 'group');
    $queue->push(new ArrayObject([1]), id: 'urgent', priority: 5);
    $queue->push('later', 3600, 'delayed');
    return $queue;
};
$check = function (string $dsn, int $plain) {
    $queue = new RsQueue('jobs', backend: $dsn);
    assertCounts($queue, ready: $plain + 2, delayed: 3, failed: 1);
    assertStatus($queue, 'failed', state: 'failed', error: 'reason');
    assertBetween(time() + 3000, time() + 3601, $queue->jobs('delayed')[0]['dueAt'], 'the due time');
    $queue->pop(0)->retry();
    assertSame([...range(1, $plain), 'a', 'b', 'c'], array_values(array_filter(drain($queue), is_scalar(...))));
    assertStatus($queue, 'urgent', state: 'done', attempts: 2);
    assertTrue($queue->requeue('failed'));
    assertSame(['fails'], drain($queue));
};
$move = fn (string $from, string $to, string ...$more) => rsipcCommand($from, 'move', 'jobs', "--to=$to", ...$more);

onEachBackend('queue list', function (string $from) use ($fill, $check, $move) {
    onEachBackend('queue list', function (string $to) use ($from, $fill, $check, $move) {
        $source = $fill($from, 150);
        $target = new RsQueue('jobs', backend: $to);
        $mover = new RsIpc\Tests\Child($move($from, $to));
        eventually(fn () => $target->counts()['ready'] > 0, 'the first job to arrive');
        $mover->kill();
        runCommand($move($from, $to));
        assertCounts($source);
        assertFalse($source->stats()['paused']);
        $check($to, 150);
    });

    $source = $fill($from, 2);
    $alias = $from . (str_contains($from, '?') ? '&' : '?') . 'user=' . posix_geteuid();
    $alias = str_starts_with($from, 'redis') ? $from : $alias;
    assertContains('another back end', runCommand($move($from, $alias), status: 2));
    $running = $source->pop(0);
    assertContains('running', runCommand($move($from, shmDsn(), '--timeout=0.05'), status: 1));
    assertCounts($source, ready: 3, delayed: 3, running: 1, failed: 1);
    assertFalse($source->stats()['paused']);
    $running->ack();
});

// From memory to the disk of the same namespace, and back.
$local = localDsn();
$shm = 'shm://' . folderOf($local);
$fill($shm, 2);
assertSame("Moved 8 jobs of \"jobs\".\n", runCommand($move($shm, $local)));
assertSame(['queue' => 'jobs', 'moved' => 8], json_decode(runCommand($move($local, $shm, '--json')), true));
$check($shm, 2);
assertSame(['jobs'], array_column(rsipc_inspect($local)['queues'], 'name'));

// A producer that goes on meanwhile is refused once the name has moved, and loses no job that was accepted.
for ($round = 0; $round < 6; $round++) {
    $dsns = [$dsn = localDsn(), 'shm://' . folderOf($dsn)];
    [$from, $to] = $round % 2 === 0 ? $dsns : array_reverse($dsns);
    $producer = spawn(function () use ($from) {
        $queue = new RsQueue('jobs', backend: $from);
        try {
            for ($accepted = 0; $accepted < 400; usleep(random_int(0, 500))) {
                $queue->push($accepted);
                ++$accepted === 1 && say('pushing');
            }
        } catch (RsBackendException $refusal) {
            assertSame(1, preg_match('/on disk|in memory/', $refusal->getMessage()), $refusal->getMessage());
        }
        return $accepted;
    })->expect('pushing');
    $moved = rsipc_move_queue('jobs', $from, $to, PATIENCE);
    $accepted = $producer->result();
    assertSame([$accepted, range(0, $accepted - 1)], [$moved, drain(new RsQueue('jobs', backend: $to))]);
}

// The name is in memory, and the other DSN has nothing to do with that.
$fill($other = localDsn(), 2);
foreach ([[$local, $local], [$local, $other], [$other, $local]] as [$from, $to]) {
    assertContains('kept in memory', runCommand($move($from, $to), status: 1));
}
$check($other, 2);

onEachBackend('queue list', function (string $to) use ($move) {
    $source = new RsQueue('jobs', backend: $from = shmDsn());
    $target = new RsQueue('jobs', backend: $to);
    // The second is as a run leaves it that was killed between its push and its cancel.
    foreach (['live' => 3600, 'half moved' => 50 * 365 * 86_400] as $id => $delay) {
        $source->push('old', id: $id);
        $source->pop(0)->fail('reason');
        $target->push('new', $delay, $id);
    }
    runCommand($move($from, $to));
    assertStatus($target, 'live', state: 'delayed');
    assertStatus($target, 'half moved', state: 'failed', error: 'reason');
});

assertContains('There is no queue', runCommand($move(shmDsn(), localDsn()), status: 1));
assertContains('--to', runCommand(rsipcCommand($shm, 'move', 'jobs'), status: 2));
echo "ok\n";
?>
--EXPECT--
ok
