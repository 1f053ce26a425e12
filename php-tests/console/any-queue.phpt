--TEST--
status, failed, requeue, metrics and doctor work on any queue, as far as its back end tells
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue failed', function (string $dsn) {
    $rsipc = fn (int $status, string ...$words) => runCommand(rsipcCommand($dsn, ...$words), status: $status);
    $look = fn () => rsipc_inspect($dsn, queues: ['mail'])['queues'][0];
    spawn(function () use ($dsn) {
        $queue = new RsQueue('mail', backend: $dsn);
        foreach (range(1, 23) as $number) {
            $queue->push("letter $number");
            $queue->pop(60)->fail("no route $number");
        }
        $queue->push('waiting');
    })->result();
    eventually(fn () => [$look()['ready'], $look()['failed'], (int) $look()['workers']] === [1, 23, 0], 'the counts');

    assertSame(1, preg_match('/^mail +1 +\S+ +\S+ +23 /m', $status = $rsipc(0, 'status', 'mail')), $status);
    assertContains('rsipc_queue_jobs{name="mail",state="failed"} 23', $rsipc(0, 'metrics', '--queue=mail'));
    $look()['workers'] === null
        ? assertContains('does not tell who works on "mail"', $rsipc(0, 'doctor', '--queue=mail'))
        : assertContains('PROBLEM  workers: the queue "mail" has no worker', $rsipc(1, 'doctor', '--queue=mail'));
    $failed = json_decode($rsipc(0, 'failed', 'mail', '--json'), true);
    assertSame([23, 'letter 23', 'no route 23'], [count($failed), $failed[22]['payload'], $failed[22]['error']]);
    assertContains('no route 7', $rsipc(0, 'jobs', 'mail', '--match=letter 7'));
    assertSame("Requeued: 1\n", $rsipc(0, 'requeue', 'mail', '--', $failed[0]['id']));
    assertSame("Requeued: 22\n", $rsipc(0, 'requeue', 'mail', '--all'));
    eventually(fn () => $look()['ready'] === 24, 'the jobs to be back');
    assertContains('no queue "mial"', $rsipc(1, 'failed', 'mial'));
});
echo "ok\n";
?>
--EXPECT--
ok
