--TEST--
A RabbitMQ that is down, silent, refusing or garbled gives an exception with no password
--FILE--
<?php

use RsIpc\Tests\RabbitMq;

require __DIR__ . '/../support/bootstrap.php';

function assertFails(string $dsn, bool $mayHaveRun, string ...$mentions): void
{
    $queue = new RsQueue('jobs', backend: $dsn);
    $failure = assertThrows(RsBackendException::class, fn () => $queue->push('job'), ...$mentions);
    assertSame($mayHaveRun, $failure->mayHaveRun(), "mayHaveRun() of {$failure->getMessage()}");
    assertFalse(str_contains($failure->getMessage(), RabbitMq::PASSWORD), 'the password in the message');
}

$dsn = amqpDsn();
$impatient = fn (string $dsn): string => str_replace('timeout=' . PATIENCE, 'timeout=1', $dsn);
assertFails(str_replace(RabbitMq::PASSWORD, RabbitMq::PASSWORD . 'x', $dsn), false, 'the user or the password');
assertFails(str_replace('/test-', '/no-', $dsn), false, 'the virtual host "no-');

$silent = stream_socket_server('tcp://127.0.0.1:0');
$elsewhere = preg_replace('/127.0.0.1:\d+/', stream_socket_get_name($silent, false), $dsn);
assertFails($impatient($elsewhere), false, 'silent');
fclose($silent);
assertFails($elsewhere, false, 'Cannot connect to RabbitMQ', 'refused');

// In place of the greeting, and then of the confirmation of a publish
$frame = fn (int $kind, int $channel, string $data) => pack('CnN', $kind, $channel, strlen($data)) . "$data\xce";
$fetched = $frame(1, 1, pack('nnJx3N', 60, 71, 1, 0));
$damage = [
    ["HTTP/1.1 400 Bad Request\r\n\r\n", 'not AMQP'],
    ["AMQP\0\1\0\0", 'not AMQP'],
    [pack('CnN', 1, 1, 0xffffffff), 'an oversized frame'],
    [$fetched . $frame(2, 1, pack('nnJn', 60, 0, 1 << 40, 0)), 'an oversized message'],
    [$fetched . $frame(2, 1, pack('nnJn', 60, 0, 1, 0x8000)), 'a damaged frame'],
    [$fetched . $frame(2, 1, pack('nnJn', 60, 0, 1, 0)) . $frame(3, 1, 'too long'), 'out of turn'],
    [substr($frame(1, 1, pack('nnJx', 60, 80, 1)), 0, -1) . 'x', 'a damaged frame'],
    [$frame(1, 1, pack('nn', 60, 80)), 'a damaged frame'],
    [$frame(1, 999, pack('nnJx', 60, 80, 1)), 'out of turn'],
    [$frame(3, 1, 'body'), 'out of turn'],
    ['', 'closed the connection'],
];
foreach ($damage as [$bytes, $mention]) {
    assertFails(amqpProxy($dsn, frames: 0, reply: $bytes)[0], false, $mention);
    assertFails(amqpProxy($dsn, body: serialize('job'), reply: $bytes)[0], true, $mention);
}
assertFails($impatient(amqpProxy($dsn, body: serialize('job'), reply: null)[0]), true, 'silent');

// The connection of a worker outlasts a late reply. What the broker then grants must not stay that worker's.
[$slow, $proxy] = amqpProxy($dsn);
[$queue, $worker] = array_map(
    fn (string $dsn) => new RsQueue('late', backend: $dsn),
    [$dsn, str_replace('timeout=' . PATIENCE, 'timeout=3', $slow)],
);
$queue->push('held');
$job = $worker->pop(PATIENCE);
$proxy->stop();
assertThrows(RsBackendException::class, $worker->failed(...), 'silent');
$proxy->resume();
assertSame(0, $worker->counts()['failed']);
assertSame([], $queue->failed());
$job->ack();
echo "ok\n";
?>
--EXPECT--
ok
