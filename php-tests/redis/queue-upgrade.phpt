--TEST--
Jobs that the released build queued run in their order, and both builds can work side by side
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = redisDsn();
$queue = new RsQueue('jobs', size: '256K', backend: $dsn);
$old = fn (Closure $work) => spawnReleased($work)->result();
$drainByOld = fn ()
    => $old(fn () => drain(new RsQueue('jobs', backend: $dsn)));

$worker = spawnReleased(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    array_map(fn (string $id) => $queue->push($id, id: $id), ['done', 'failed', 'running', 'z', 'y', 'x']);
    $queue->push('delayed', 3600, 'delayed');
    $queue->pop(0)->ack('result');
    $queue->pop(0)->fail('reason');
    $job = $queue->pop(0);
    say('working');
    hear();
})->expect('working');
assertCounts($queue, ready: 3, delayed: 1, running: 1, failed: 1);
foreach (['done', 'failed', 'running', 'delayed'] as $state) {
    [$job] = $queue->jobs($state);
    assertSame([$state, 0, null, null], [$job['id'], $job['priority'], $job['group'], $job['pushedAt']]);
}
assertSame(['result', false], [$queue->await('done', 0), $queue->add('done', 1)]);
assertBetween(7 * 200, 7 * 400, $queue->stats()['used']);
$queue->push('new');
$queue->push('urgent', priority: 1);
$queue->requeue('failed');
$worker->kill();
eventually(fn () => $queue->status('running')['state'] === 'ready');
assertSame(['urgent', 'running', 'z', 'y', 'x', 'new', 'failed'], drain($queue));
$queue->clear();

// An old worker takes plain jobs, and can do nothing to the others.
$queue->pushMany(['a' => 'a', 'b' => 'b', 'c' => 'c', 'd' => 'd'], group: 'g');
$queue->pop(0)->fail('reason');
$queue->pushMany(['plain', 'too']);
$lapsed = $queue->pop(0, ttl: 0.01);
assertSame([false, false, false], $old(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->push('again', id: 'c');
    return [$queue->requeue('a'), $queue->forget('b'), $queue->forget('c')];
}));
assertSame(['plain', 'too'], $drainByOld());
eventually(fn () => $queue->status('b')['state'] === 'ready');
assertSame(['b', 'c', 'd'], drain($queue));

// What old workers finish does not count against the limit for ever.
$unkept = new RsQueue('jobs', keep: 0, size: '256K', backend: $dsn);
$room = fillQueue($unkept, str_repeat('x', 1000));
assertSame($room, count($drainByOld()));
assertBetween($room - 2, $room + 2, fillQueue($unkept, str_repeat('x', 1000)));
drain($queue);

$queue->pushMany([1, 2], group: 'g');
$old(fn () => (new RsQueue('jobs', backend: $dsn))->clear());
$queue->push('after the clear', group: 'g');
assertSame(['after the clear'], drain($queue));
assertCounts($queue);

// Each build's push reaches the other's sleeping worker.
$wait = function () use ($dsn) {
    say('waiting');
    $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
    $job->ack();
    return $job->payload();
};
$worker = spawnReleased($wait)->expect('waiting')->awaitSleep();
$queue->push('from the new');
assertSame('from the new', $worker->result());
$worker = spawn($wait)->expect('waiting')->awaitSleep();
$old(fn () => (new RsQueue('jobs', backend: $dsn))->push('from the old'));
assertSame('from the old', $worker->result());

// The ACL of the released manual stops no script halfway.
$server = RsIpc\Tests\RedisServer::start(
    'user app on >secret resetchannels ~rsipc:* &rsipc:* +evalsha +eval +time +get +mget +set +getdel +del +unlink'
    . ' +exists +pttl +pexpire +pexpireat +persist +scan +hget +hmget +hset +hdel +hexists +hincrby +hstrlen +hscan'
    . ' +zadd +zrem +zscore +zrank +zcard +zcount +zrange +zrangebyscore +subscribe +unsubscribe +publish'
    . ' +pubsub|numsub +select +wait +asking +cluster|slots +cluster|nodes +info',
);
$dsn = "redis://app:secret@{$server->address()}" . redisOptions();
$queue = new RsQueue('jobs', backend: $dsn);
$queue->pushMany(['a' => 'a', 'b' => 'b'], group: 'g');
$queue->pop(0)->fail('reason');
$queue->requeue('a');
assertSame(['b', 'a'], drain($queue));
$wait = fn () => (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE)->ack();
$workers = [spawn($wait), spawn($wait)];
eventually(fn () => $server->command('ZCARD', 'rsipc:v1:idle:{jobs}:followers') === 1, 'a follower');
$queue->pushMany([1, 2]);
assertSame([null, null], array_map(fn ($worker) => $worker->result(), $workers));
assertSame([], $server->command('ACL', 'LOG'));
echo "ok\n";
?>
--EXPECT--
ok
