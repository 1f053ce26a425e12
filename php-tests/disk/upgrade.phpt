--TEST--
Jobs that the released build left in shared memory move to disk, each once, whenever the move is killed
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
skipUnlessRuns('strace -o /dev/null true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$fill = fn (string $shm)
    => spawnReleased(function () use ($shm) {
        $queue = new RsQueue('jobs', maxAttempts: 2, size: 65536, backend: $shm);
        $queue->push(1, id: 'done');
        $queue->pop(0)->ack('result');
        $queue->push(2, id: 'failed');
        $queue->pop(0)->fail('reason');
        $queue->push('running', id: 'running');
        $job = $queue->pop(0);
        $job->progress(0.5, 'half');
        $queue->push('later', 3600, 'delayed');
        array_map($queue->push(...), ['first', str_repeat('long', 500), ['last']]);
        say('filled');
        hear();
        return assertThrows(RsBackendException::class, fn () => $queue->push('too late'))->getMessage();
    })->expect('filled');
$check = function (string $dsn, $old) {
    $queue = new RsQueue('jobs', backend: $dsn);
    assertCounts($queue, ready: 3, delayed: 1, running: 1, failed: 1);
    assertStatus($queue, 'done', state: 'done', result: 'result');
    assertStatus($queue, 'failed', state: 'failed', error: 'reason');
    assertStatus($queue, 'running', state: 'running', progress: 0.5, message: 'half');
    assertBetween(time() + 3000, time() + 3601, $queue->jobs('delayed')[0]['dueAt'], 'the due time');
    assertSame(['first', str_repeat('long', 500), ['last']], drain($queue));
    assertContains('upgrade rsipc', $old->send()->result());
    $job = $queue->pop(PATIENCE);
    assertSame(['running', 2], [$job->payload(), $job->attempts()]);
    $job->retry();
    assertStatus($queue, 'running', state: 'failed');
};

$kills = 0;
foreach (['fsync', 'fdatasync', 'linkat', 'renameat,renameat2'] as $call) {
    for ($nth = 1, $wasKilled = true; $wasKilled; $nth++, $kills += (int) $wasKilled) {
        $wasKilled = scoped(function () use ($fill, $check, $call, $nth) {
            $dsn = localDsn();
            $old = $fill('shm://' . folderOf($dsn));
            assertSame(['jobs'], array_column(rsipc_inspect($dsn)['queues'], 'name'));
            $strace = ['strace', '-o', '/dev/null', '-e', "inject=$call:signal=KILL:when=$nth"];
            $mover = spawn(fn () => (new RsQueue('jobs', backend: $dsn))->counts(), under: $strace);
            $wasKilled = $mover->wait() !== 0;
            $check($dsn, $old);
            return $wasKilled;
        });
    }
}
assertBetween(12, 100, $kills, 'kills');

// With no folder to move to, the old build keeps its queue.
$shm = shmDsn();
$old = $fill($shm);
touch($notAFolder = tempPath());
$queue = new RsQueue('jobs', backend: 'local://' . folderOf($shm) . "?dir=$notAFolder/queues");
assertThrows(RsBackendException::class, $queue->counts(...), $notAFolder);
assertSame(3, spawnReleased(fn () => (new RsQueue('jobs', backend: $shm))->counts()['ready'])->result());
echo "ok\n";
?>
--EXPECT--
ok
