--TEST--
A result that needs its payload's room is never taken for one that was dropped
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

const LENGTH = 12_000_000;

$dsn = shmDsn();
$queue = new RsQueue('jobs', size: 16 << 20, backend: $dsn);
$outcomeOf = function (string $id) use ($queue): int|string {
    try {
        return strlen($queue->await($id, 0));
    } catch (RsTimeoutException) {
        return 'running';
    } catch (RsException $missing) {
        assertContains('no room for its result', $missing->getMessage());
        return 'dropped';
    }
};

foreach (['resume', 'kill'] as $fate) {
    $queue->clear();
    $id = $queue->push(str_repeat('p', LENGTH));
    $worker = spawn(function () use ($dsn) {
        $job = (new RsQueue('jobs', backend: $dsn))->pop(0);
        $job->ack($job->payload());
        hear();
    });
    // Once the line of done jobs has one and that is committed, the result is being copied.
    for ($end = now() + PATIENCE; now() < $end;) {
        if (queueBytes($dsn, 192, 4) !== "\0\0\0\0" && queueBytes($dsn, 456, 4) === "\0\0\0\0") {
            break;
        }
    }
    $worker->stop();
    assertTrue(in_array($outcomeOf($id), ['running', LENGTH], true), 'behind the stopped worker');
    $worker->$fate();
    if ($fate === 'resume') {
        assertSame(LENGTH, strlen($queue->await($id, PATIENCE)));
    } else {
        assertTrue(in_array($outcomeOf($id), ['dropped', LENGTH], true), 'after its death');
        assertStatus($queue, $id, state: 'done');
    }
}
echo "ok\n";
?>
--EXPECT--
ok
