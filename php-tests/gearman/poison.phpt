--TEST--
With gearmand's defaults, each death of a worker counts, and a job that kills every worker ends up failed
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

// A worker finds the count in one way on a server with few functions, and in another where it has many.
foreach ([0, 200] as $others) {
    $server = GearmanServer::start();
    $bystander = $server->connect();
    for ($number = 0; $number < $others; $number++) {
        fwrite($bystander, gearmanPacket('REQ', 1, "other-$number"));
    }
    eventually(fn () => count($server->status()) === $others);
    $queue = new RsQueue('jobs', backend: $dsn = $server->dsn(['payload' => 'raw']));
    $doomed = fn ()
        => spawn(function () use ($dsn) {
            $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
            say($job->attempts());
            posix_kill(getmypid(), SIGKILL);
        });
    $marks = fn () => preg_grep('/^rsipc:(taken|stalled)/', array_keys($server->status()));

    $ours = fn () => $queue->push('poison');
    $theirs = fn () => runCommand($server->tool('-b', '-f', 'jobs', 'poison'));
    foreach ([$ours, $theirs] as $push) {
        $push();
        foreach ([1, 2, 3] as $attempt) {
            assertSame(137, $doomed()->expect("$attempt")->wait());
        }
        awaitCounts($queue, ready: 1);
        $queue->push('healthy');
        assertSame(['healthy'], drain($queue));
        $failed = [['payload' => 'poison', 'error' => 'The worker died without answering']];
        assertSame($failed, array_values($queue->failed()));
        $queue->clear();
        assertSame([], $marks());
    }

    (new RsQueue('jobs', maxAttempts: 1, backend: $dsn))->push('stalls');
    $stalled = $queue->pop(0, ttl: 0.05);
    awaitCounts($queue, ready: 1);
    assertSame(null, $queue->pop(0));
    assertContains('within its ttl', current($queue->failed())['error']);
    assertThrows(RsLockLostException::class, $stalled->ack(...));
    assertSame([], $marks());

    $queue->push('finished by another program');
    $doomed()->expect('1')->wait();
    runCommand($server->tool('-w', '-c', '1', '-f', 'jobs'));
    eventually(fn () => $queue->pop(0) === null && $marks() === [], 'its mark to go');
}
echo "ok\n";
?>
--EXPECT--
ok
