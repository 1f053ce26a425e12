--TEST--
php-amqplib feeds our worker and consumes our pushes, on queues that either has declared
--FILE--
<?php

use PhpAmqpLib\Message\AMQPMessage;
use PhpAmqpLib\Wire\AMQPTable;

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn(['payload' => 'json', 'queue_type' => 'classic']);
$channel = amqplibChannel($dsn);
$publish = function (string $queue, string $body, array $properties = []) use ($channel): void {
    $channel->basic_publish(new AMQPMessage($body, $properties), '', $queue, mandatory: true);
    $channel->wait_for_pending_acks_returns(PATIENCE);
};
$declare = fn (string $queue, array $arguments = []) =>
    $channel->queue_declare($queue, durable: true, auto_delete: false, arguments: new AMQPTable($arguments));
$fetch = fn (string $queue) => eventually(fn () => $channel->basic_get($queue, no_ack: true));

$declare('classic', ['x-message-ttl' => 1_000_000]);
$declare('quorum', ['x-queue-type' => 'quorum']);
foreach (['ours', 'classic', 'quorum'] as $name) {
    $queue = new RsQueue($name, maxAttempts: 2, backend: $dsn, backoff: [0.01]);
    $id = $queue->push(['size' => 'é']);
    $message = $fetch($name);
    assertSame(['size' => 'é'], json_decode($message->body, true));
    $properties = array_map($message->get(...), ['message_id', 'content_type', 'delivery_mode']);
    assertSame([$id, 'application/json', 2], $properties);
    $headers = $message->get('application_headers')->getNativeData();
    assertSame([2, [10_000]], [$headers['rsipc-max-attempts'], $headers['rsipc-backoff']]);

    // It gets the worker's attempts, and its copies keep what the other program said.
    $publish($name, '{"to":"you"}', [
        'correlation_id' => "\xff\x00\xfe",
        'user_id' => RsIpc\Tests\RabbitMq::USER,
        'expiration' => '1000000',
        'application_headers' => new AMQPTable(['trace' => 'abc', 'rsipc-attempts' => 'garbage']),
    ]);
    $job = $queue->pop(PATIENCE);
    assertSame([['to' => 'you'], 1], [$job->payload(), $job->attempts()]);
    $job->retry(0.01);
    $again = $queue->pop(PATIENCE);
    assertSame([$job->id(), 2], [$again->id(), $again->attempts()]);
    $again->retry(reason: 'no use');
    $failed = $fetch("$name.rsipc-failed");
    $headers = $failed->get('application_headers')->getNativeData();
    assertSame(['abc', 'no use'], [$headers['trace'], $headers['rsipc-error']]);
    assertSame(["\xff\x00\xfe", false], [$failed->get('correlation_id'), $failed->has('expiration')]);
}

// Routing keys and the names of headers need not be UTF-8, and a body may be empty or fill many frames.
$queue = new RsQueue('classic', backend: str_replace('=json', '=raw', $dsn));
$channel->queue_bind('classic', 'amq.fanout');
foreach (['', random_bytes(1_000_000)] as $body) {
    $headers = new AMQPTable(["\xff" => 1]);
    $message = new AMQPMessage($body, ['message_id' => 'theirs', 'application_headers' => $headers]);
    $channel->basic_publish($message, 'amq.fanout', "\xff");
    $job = $queue->pop(PATIENCE);
    assertSame(['theirs', $body], [$job->id(), $job->payload()]);
    $job->release();
    assertSame($body, $fetch('classic')->body);
}

// A full queue refuses a push, but not the return of a job.
$declare('small', ['x-max-length' => 1, 'x-overflow' => 'reject-publish']);
$queue = new RsQueue('small', backend: $dsn);
$queue->push(1);
$job = $queue->pop(PATIENCE);
$queue->push(2);
assertThrows(RsFullException::class, fn () => $queue->push(3), 'max-length');
$job->retry();

// The broker would delete these with their messages, were a consumer to come and go.
foreach (['durable' => true, 'transient' => false] as $name => $isDurable) {
    $channel->queue_declare($name, durable: $isDurable, auto_delete: true);
    assertSame(null, (new RsQueue($name, backend: $dsn))->pop(0.1));
    $channel->queue_declare($name, durable: $isDurable, auto_delete: true);
}

// A queue that is deleted behind our back is declared again, and a sleeping worker follows.
$pop = fn () => (new RsQueue('ours', backend: $dsn))->pop(PATIENCE)->payload();
$worker = spawn($pop);
eventually(fn () => $channel->queue_declare('ours', passive: true)[2] === 1, 'a consumer');
$channel->queue_delete('ours');
(new RsQueue('ours', backend: $dsn))->push('found');
assertSame('found', $worker->result());

// Names that the broker would refuse, change or confuse
$names = ['amq.x', "a\nb", 'ab', "\xff", str_repeat('é', 127), str_repeat('n', 1024), 'ours.rsipc-failed'];
foreach ($names as $number => $name) {
    (new RsQueue($name, backend: $dsn))->push($number, 0.001);
}
assertSame([], (new RsQueue('ours', backend: $dsn))->failed());
foreach ($names as $number => $name) {
    assertSame($number, (new RsQueue($name, backend: $dsn))->pop(PATIENCE)->payload());
}
echo "ok\n";
?>
--EXPECT--
ok
