--TEST--
At maxmemory a queue refuses pushes, forgets nothing early, and can be drained and repaired
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$queue = new RsQueue('jobs', backend: $server->dsn());
$queue->push('first', id: 'kept');
$queue->pop(0)->ack('result');
$queue->pushMany(['a' => 1, 'b' => 2, 'c' => 3, 'd' => 4], group: 'g');
assertSame(null, $queue->stats()['limit']);

$server->command('CONFIG', 'SET', 'maxmemory', 1);
assertThrows(RsFullException::class, fn () => $queue->push(1), 'maxmemory');
assertThrows(RsFullException::class, fn () => $queue->pushMany([1, 2], group: 'g'), 'maxmemory');
assertSame([false, 'result'], [$queue->add('kept', 1), $queue->await('kept', 0)]);
$queue->pause();
assertSame([null, 1], [$queue->pop(0.01), $queue->stats()['limit']]);
$queue->resume();
assertSame([true, true, true], [$queue->cancel('a'), $queue->requeue('a'), $queue->forget('c')]);
$queue->pop(0)->retry();
$queue->pop(0)->ack($result = str_repeat('r', 100_000));
assertSame([4, 1], drain($queue));
assertSame([$result, 4], [$queue->await('b', 0), count($queue->jobs('done'))]);
$server->command('CONFIG', 'SET', 'maxmemory', 0);

// The room of done jobs is free once their time has passed, though no worker has come by.
$queue = new RsQueue('brief', keep: 0.2, size: '64K', backend: $server->dsn());
$lasting = new RsQueue('brief', backend: $server->dsn());
$lasting->push(0);
$room = fillQueue($queue, 1);
assertThrows(RsFullException::class, fn () => $queue->push(1), '"brief" is full', '65536', 'Raise $size');
$jobs = array_map(fn () => $queue->pop(0), range(0, $room));
array_map(fn (RsJob $job) => $job->ack(), $jobs);
eventually(fn () => $queue->status(end($jobs)->id()) === null);
assertBetween($room - 1, $room + 1, fillQueue($queue, 1));
echo "ok\n";
?>
--EXPECT--
ok
