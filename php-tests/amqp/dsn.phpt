--TEST--
What an amqp:// DSN may say, and that it connects to nothing until it is used
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$refused = [
    'amqp://secret@127.0.0.1:1' => 'user:password',
    'amqp://' => 'as in amqp://localhost',
    'amqp://127.0.0.1:1?heartbeat=0.5' => 'whole number of seconds',
    'amqp://127.0.0.1:1?priorities=101' => 'from 0 to 100',
    'amqp://127.0.0.1:1?queue_type=stream' => 'classic or quorum',
    'amqp://127.0.0.1:1?queue_type=quorum&priorities=1' => 'priorities need classic queues',
    'amqp://127.0.0.1:1?tls_verify=0' => 'no option "tls_verify"',
    'amqp://127.0.0.1:1/' . str_repeat('v', 256) => '255 bytes',
];
foreach ($refused as $dsn => $mention) {
    assertThrows(ValueError::class, fn () => new RsQueue('jobs', backend: $dsn), $mention);
}

$server = RsIpc\Tests\RabbitMq::shared();
[$login, $name] = [$server::USER . ':' . $server::PASSWORD, uniqueName()];
$at = fn (string $rest) => new RsQueue($name, backend: "amqp://$login@$rest?heartbeat=0&timeout=" . PATIENCE);
[$descriptors, $threads] = [openDescriptors(), filesIn('/proc/self/task')];
$queues = array_map(fn (string $path) => $at("127.0.0.1:$server->port$path"), ['', '/', '/%2f']);
assertSame([$descriptors, $threads], [openDescriptors(), filesIn('/proc/self/task')]);

// All of those are the default virtual host, and so is the first node of a list that answers.
array_map(fn (RsQueue $queue) => $queue->push('job'), $queues);
$closed = stream_socket_get_name(stream_socket_server('tcp://127.0.0.1:0'), false);
assertSame(3, $at("$closed,127.0.0.1:$server->port")->counts()['ready']);
$queues[0]->destroy();

['address' => $address, 'version' => $version] = rsipc_inspect($server->dsn())['servers'][0];
assertSame(["127.0.0.1:$server->port", 1], [$address, preg_match('/^[34]\.\d+/', $version)]);
echo "ok\n";
?>
--EXPECT--
ok
