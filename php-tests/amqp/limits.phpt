--TEST--
RabbitMQ's alarms, consumer_timeout, size limit and permissions are told as such
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$server = RsIpc\Tests\RabbitMq::start();
$set = fn (string $name, int $value) => $server->evaluate("application:set_env(rabbit, $name, $value)");

// In an alarm pushes fail, and workers go on.
$dsn = $server->dsn();
$backend = str_replace('timeout=' . PATIENCE, 'timeout=3', $dsn);
$queue = new RsQueue('jobs', backend: $backend);
array_map((new RsQueue('jobs', backend: $dsn))->push(...), ['retried', 'failed', 'done']);
$queue->push('done too');
$orphans = new RsQueue('orphans', backend: $backend);
(new RsQueue('orphans', backend: $dsn))->push('orphan');
spawn(function () use ($dsn) {
    $job = (new RsQueue('orphans', backend: $dsn))->pop(PATIENCE);
    say('working');
    hear();
})->expect('working')->kill();
$server->evaluate('rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []}), rabbit_alarm:get_alarms(), ok');
$mayHaveRun = fn (string $payload): bool =>
    assertThrows(RsBackendException::class, fn () => $queue->push($payload), 'alarm', 'memory')->mayHaveRun();
assertSame([true, false], [$mayHaveRun('held up'), $mayHaveRun('not sent')]);
$queue->pop(PATIENCE)->retry();
$queue->pop(PATIENCE)->fail('no use');
assertSame(['done', 'done too'], drain($queue));
assertSame(0, $queue->counts()['failed']);
$orphan = $orphans->pop(PATIENCE);
assertSame(2, $orphan->attempts());
$orphan->ack();
$server->evaluate('rabbit_alarm:clear_alarm({resource_limit, memory, node()})');
eventually(fn () => $queue->counts()['failed'] === 1 && $queue->counts()['ready'] === 2, 'what the alarm held up');
assertSame(['held up', 'retried'], drain($queue));

// It ends only the job that is too slow.
$set('consumer_timeout', 1000);
$set('channel_tick_interval', 100);
$dsn = $server->dsn();
$queue = new RsQueue('jobs', backend: $dsn);
$queue->push('slow');
$slow = $queue->pop(PATIENCE);
$set('consumer_timeout', 1_800_000);
$queue->push('patient');
$patient = $queue->pop(PATIENCE);
assertSame(2, spawn(fn () => (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE)->attempts())->result());
assertThrows(RsLockLostException::class, $slow->ack(...), 'consumer_timeout');
$patient->ack();

$set('max_message_size', 1000);
$server->evaluate('persistent_term:put(max_message_size, 1000)');
$queue = new RsQueue('jobs', backend: $server->dsn());
$failure = assertThrows(RsBackendException::class, fn () => $queue->push(str_repeat('x', 2000)), 'larger than');
assertFalse($failure->mayHaveRun());
$queue->push('small');

// A user who may declare nothing can use a queue that exists.
$dsn = $server->dsn();
amqplibChannel($dsn)->queue_declare('theirs', durable: true, auto_delete: false);
[$user, $host] = [$server::USER, trim(parse_url($dsn, PHP_URL_PATH), '/')];
$server->evaluate(<<<ERLANG
    rabbit_auth_backend_internal:set_permissions(<<"$user">>, <<"$host">>, <<"^$">>, <<".*">>, <<".*">>, <<"tests">>)
    ERLANG);
$queue = new RsQueue('theirs', backend: $dsn);
$queue->push('job');
assertSame(1, $queue->counts()['ready']);
$job = $queue->pop(PATIENCE);
assertThrows(RsBackendException::class, fn () => $job->fail('no use'), 'theirs.rsipc-failed', 'ACCESS_REFUSED');
$job->ack();
assertThrows(RsBackendException::class, fn () => (new RsQueue('new', backend: $dsn))->push(1), 'ACCESS_REFUSED');
echo "ok\n";
?>
--EXPECT--
ok
