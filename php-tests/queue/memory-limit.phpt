--TEST--
A worker that has no memory left for a payload costs the job one attempt, and does not fail it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $id = $queue->push(str_repeat('p', 5_000_000));
    $worker = spawn(function () use ($dsn) {
        (new RsQueue('jobs', backend: $dsn))->consume(fn (RsJob $job) => strlen($job->payload()), maxJobs: 1);
    }, ['memory_limit' => '4M']);
    assertContains('Allowed memory size', $worker->output());
    assertStatus($queue, $id, state: 'ready', attempts: 1);
    assertSame(5_000_000, strlen($queue->pop(0)->payload()));
});
echo "ok\n";
?>
--EXPECT--
ok
