--TEST--
No job waits in a process that is not asking RabbitMQ for one
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn(['queue_type' => 'classic']);
$channel = amqplibChannel($dsn);
$consumers = fn (string $name): int => $channel->queue_declare($name, passive: true)[2];
[$first, $second] = [new RsQueue('first', backend: $dsn), new RsQueue('second', backend: $dsn)];
assertSame([null, null], [$first->pop(0), $second->pop(0.05)]);
assertSame(0, $consumers('second'), 'consumers after a timeout');

$worker = spawn(function () use ($dsn) {
    $queues = [new RsQueue('first', backend: $dsn), new RsQueue('second', backend: $dsn)];
    $job = RsQueue::popAny($queues, PATIENCE);
    say($job->payload());
    hear();
    $job->ack();
    say('done');
    hear();
});
eventually(fn () => $consumers('first') + $consumers('second') === 2, 'two consumers');

// Each of its consumers is sent a job, and it gives one back.
$worker->stop();
$second->push('crossed');
$first->push('taken');
$first->push('next');
eventually(fn () => $second->counts()['ready'] === 0 && $first->counts()['ready'] === 1, 'two deliveries');
$worker->resume()->expect('taken');
$job = $second->pop(PATIENCE);
assertSame(['crossed', 1], [$job->payload(), $job->attempts()]);

$worker->send()->expect('done');
$job = $first->pop(PATIENCE);
assertSame(['next', 1], [$job->payload(), $job->attempts()]);
$job->ack();

// DSNs that differ in an option have a connection each, and a worker sleeps on both.
$calls = systemCallsOf(function () use ($dsn) {
    $queues = [new RsQueue('third', backend: $dsn), new RsQueue('fourth', backend: "$dsn&payload=json")];
    $queues[0]->push('holds a channel');
    $job = $queues[0]->pop(PATIENCE);
    $queues[1]->pop(0);
    traced(fn () => RsQueue::popAny($queues, 1));
    $job->ack();
});
assertBetween(1, 300, count(preg_grep('/^p?poll/', $calls)), 'polls of a sleeping worker');

// One process may hold more jobs than it has channels for.
for ($number = 0; $number < 100; $number++) {
    $first->push($number);
}
$jobs = array_map(fn () => $first->pop(PATIENCE), range(0, 99));
assertSame(range(0, 99), array_map(fn (RsJob $job) => $job->payload(), $jobs));
array_map(fn (RsJob $job) => $job->ack(), array_reverse($jobs));
assertSame(null, $first->pop(0));

// A job that comes just as a wait ends loses no attempt.
foreach (['classic', 'quorum'] as $type) {
    $dsn = amqpDsn(['queue_type' => $type]);
    $queue = new RsQueue('jobs', maxAttempts: null, backend: $dsn);
    $producer = spawn(function () use ($dsn) {
        for ($number = 0; $number < 100; $number++) {
            (new RsQueue('jobs', backend: $dsn))->push($number);
            usleep(random_int(0, 6000));
        }
    });
    for ($left = 100; $left > 0; $left--) {
        $job = eventually(fn () => $queue->pop(0.002), 'a job');
        assertSame(1, $job->attempts(), "attempts on a $type queue");
        $job->ack();
    }
    $producer->result();
}
echo "ok\n";
?>
--EXPECT--
ok
