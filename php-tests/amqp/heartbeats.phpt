--TEST--
A job that sleeps or computes for five heartbeat intervals is delivered once
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = amqpDsn(['heartbeat' => 1]);
$start = function (string $name) use ($dsn) {
    (new RsQueue($name, backend: $dsn))->push($name);
    return spawn(function () use ($dsn, $name) {
        $job = (new RsQueue($name, backend: $dsn))->pop(PATIENCE);
        say('working');
        for ($end = now() + 5; now() < $end;) {
            $name === 'computes' ? hash('sha256', $name) : sleep(5);
        }
        if ($name !== 'stopped') {
            return $job->ack();
        }
        hear();
        assertThrows(RsLockLostException::class, $job->ack(...), 'RabbitMQ has taken it back');
    })->expect('working');
};
[$sleeps, $computes, $stopped] = array_map($start, ['sleeps', 'computes', 'stopped']);
$stopped->stop();
$idle = spawn(fn () => (new RsQueue('idle', backend: $dsn))->pop(PATIENCE)->payload());

// The broker does drop a worker whose heartbeats end.
assertSame(2, (new RsQueue('stopped', backend: $dsn))->pop(PATIENCE)->attempts());
$stopped->resume()->send()->result();

foreach (['sleeps' => $sleeps, 'computes' => $computes] as $name => $worker) {
    $worker->result();
    assertSame(null, (new RsQueue($name, backend: $dsn))->pop(0), "a second delivery of the job that $name");
}
(new RsQueue('idle', backend: $dsn))->push('still there');
assertSame('still there', $idle->result());
echo "ok\n";
?>
--EXPECT--
ok
