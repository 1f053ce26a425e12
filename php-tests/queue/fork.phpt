--TEST--
A forked child cannot answer its parent's job, and does not keep it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    [$kept, $own] = [$queue->push('kept'), $queue->push('own')];
    $job = $queue->pop(0);
    if (($pid = pcntl_fork()) === 0) {
        assertThrows(RsLockLostException::class, fn () => $job->ack(), 'forked');
        $queue->pop(0)->ack('by the child');
        exit(0);
    }
    pcntl_waitpid($pid, $status);
    assertSame([0, 'by the child'], [$status, $queue->await($own, 0)]);
    assertStatus($queue, $kept, state: 'running', attempts: 1);
    $job->release();

    $parent = spawn(function () use ($dsn) {
        $job = (new RsQueue('jobs', backend: $dsn))->pop(0);
        pcntl_fork() === 0 && say(getmypid());
        hear();
    });
    $child = (int) $parent->number();
    $parent->kill();
    assertSame(2, $queue->pop(PATIENCE)->attempts());
    killProcess($child);
});
echo "ok\n";
?>
--EXPECT--
ok
