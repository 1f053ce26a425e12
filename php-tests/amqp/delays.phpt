--TEST--
A delay on RabbitMQ is never early, and never waits behind a longer one
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn();
$queue = new RsQueue('jobs', backend: $dsn);
$due = [];
// 3600.001 s shares the queue for remainders with the rest, and 4096 s its first queue with 4100 s.
foreach ([4100.0, 4096.0, 3600.001, 1e8, 1.7, 0.625, 0.5, 0.001] as $delay) {
    $due["$delay"] = now() + $delay;
    $queue->push($delay, $delay);
}
$seen = [];
for ($left = 4; $left > 0; $left--) {
    $job = $queue->pop(PATIENCE);
    $seen[] = $delay = $job->payload();
    assertTrue(now() >= $due["$delay"], "$delay s having passed");
    $job->ack();
}
sort($seen);
assertSame([0.001, 0.5, 0.625, 1.7], $seen);
assertThrows(ValueError::class, fn () => $queue->push('never', 1e9), '17 years');

// Another process finds them, and no worker is needed to move them on.
$delayed = fn () => (new RsQueue('jobs', backend: $dsn))->counts()['delayed'];
$count = fn () => spawn($delayed)->result();
eventually(fn () => $count() === 4, 'four delayed jobs');
$queue->push('unattended', 0.3);
$channel = amqplibChannel($dsn);
assertSame(serialize('unattended'), eventually(fn () => $channel->basic_get('jobs', true))->body);

// The broker drops a message that returns to a queue where it has expired before, if it can tell.
$queue->push('again');
for ($round = 0; $round < 3; $round++) {
    $queue->pop(PATIENCE)->release(0.125);
}
assertSame(1, $queue->pop(PATIENCE)->attempts());

assertSame(5, $queue->clear());
assertSame(0, $count());

// Nothing is left, and a process that knew the old queues declares them again.
spawn(fn () => (new RsQueue('jobs', backend: $dsn))->destroy())->result();
$host = trim(parse_url($dsn, PHP_URL_PATH), '/');
assertSame('0', RsIpc\Tests\RabbitMq::shared()->evaluate("length(rabbit_amqqueue:list(<<\"$host\">>))"));
$queue->push('anew', 0.125);
assertSame('anew', $queue->pop(PATIENCE)->payload());
echo "ok\n";
?>
--EXPECT--
ok
