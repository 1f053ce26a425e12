--TEST--
RabbitMQ keeps the priorities that a queue has, and others are refused
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn(['queue_type' => 'classic']);
$queue = new RsQueue('jobs', backend: $dsn);
foreach ([0, -10, 10, 1, -1] as $priority) {
    $queue->push($priority, priority: $priority);
}
$queue->pop(0)->retry();
assertThrows(RsUnsupportedException::class, fn () => $queue->push(11, priority: 11), '-10 to 10', 'priorities=11');
assertSame([10, 1, 0, -1, -10], drain($queue));

$wide = new RsQueue('wide', backend: "$dsn&priorities=100");
foreach ([99, -100, 100] as $priority) {
    $wide->push($priority, priority: $priority);
}
assertSame([100, 99, -100], drain($wide));

// A queue that exists has the last word.
$queue->push('second', priority: -1);
(new RsQueue('jobs', backend: "$dsn&priorities=50"))->push('third', priority: -2);
(new RsQueue('jobs', backend: "$dsn&priorities=0"))->push('first');
assertSame(['first', 'second', 'third'], drain($queue));

$channel = amqplibChannel($dsn);
$channel->queue_declare('plain', durable: true, auto_delete: false);
$arguments = new PhpAmqpLib\Wire\AMQPTable(['x-max-priority' => 4, 'x-message-ttl' => 1_000_000]);
$channel->queue_declare('theirs', durable: true, auto_delete: false, arguments: $arguments);
$without = [['plain', $dsn], ['plain', "$dsn&priorities=1"], ['theirs', $dsn]];
foreach ([...$without, ['jobs', amqpDsn(['queue_type' => 'quorum'])]] as [$name, $backend]) {
    $queue = new RsQueue($name, backend: $backend);
    assertThrows(RsUnsupportedException::class, fn () => $queue->push(1, priority: 1), 'x-max-priority is 2');
}
$queue = new RsQueue('theirs', backend: "$dsn&priorities=2");
$queue->push('low', priority: -2);
$queue->push('high', priority: 2);
assertSame(['high', 'low'], drain($queue));
echo "ok\n";
?>
--EXPECT--
ok
