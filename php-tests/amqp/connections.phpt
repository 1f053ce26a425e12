--TEST--
Connections to RabbitMQ last across requests, stay out of a forked child, and can use TLS
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$server = RsIpc\Tests\RabbitMq::shared();
$dsn = amqpDsn();
$fpm = startFpm();
$push = function () use ($dsn) {
    $descriptors = openDescriptors();
    (new RsQueue('jobs', backend: $dsn))->push('job');
    return openDescriptors() - $descriptors;
};
assertTrue($fpm->request($push)->result() > 0);
assertSame(0, ($request = $fpm->request($push))->result(), 'descriptors that the second request opened');
assertSame([$request->pid], $server->clientsOf($dsn));

// One that the broker has closed meanwhile costs no error.
$host = trim(parse_url($dsn, PHP_URL_PATH), '/');
$server->evaluate(<<<ERLANG
    [rabbit_networking:close_connection(Pid, "test") || Pid <- rabbit_networking:connections(),
        [{vhost, <<"$host">>}] == (catch rabbit_reader:info(Pid, [vhost]))], ok
    ERLANG);
$fpm->request($push)->result();

// A request that ends with a job gives it back.
$keep = function () use ($dsn) {
    $GLOBALS['job'] = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
};
$fpm->request($keep)->result();
$queue = new RsQueue('jobs', backend: $dsn);
$jobs = [$queue->pop(PATIENCE), $queue->pop(PATIENCE), $queue->pop(PATIENCE, ttl: 600)];
assertSame([1, 1, 2], array_map(fn (RsJob $job) => $job->attempts(), $jobs));

$queue->push('before');
if (($child = pcntl_fork()) === 0) {
    assertThrows(RsLockLostException::class, $jobs[0]->ack(...), 'forked');
    $queue->pop(PATIENCE, ttl: 600)->ack();
    $queue->push('from the child');
    exit(0);
}
pcntl_waitpid($child, $status);
assertSame(0, $status);
array_map(fn (RsJob $job) => $job->ack(), $jobs);
assertSame(['from the child'], drain($queue));

$tls = str_replace(['amqp:', ":$server->port/"], ['amqps:', ':' . $server->port + 1 . '/'], $dsn);
$queue = new RsQueue('jobs', backend: "$tls&tls_ca=$server->folder/cert.pem");
$queue->push($large = random_bytes(3_000_000), delay: 0.125);
assertTrue($queue->pop(PATIENCE)->payload() === $large);
assertThrows(RsBackendException::class, fn () => (new RsQueue('jobs', backend: $tls))->push(1), 'tls_ca');
echo "ok\n";
?>
--EXPECT--
ok
