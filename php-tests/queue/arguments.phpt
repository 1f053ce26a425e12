--TEST--
An argument out of range is an error that names it, and changes nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lookup delay job-ttl', function (string $dsn) {
    $queue = new RsQueue('jobs', maxAttempts: PHP_INT_MAX, keep: INF, backend: $dsn);
    $id = $queue->push('job');
    $job = $queue->pop(INF, INF);
    $long = str_repeat('x', 65_537);
    $mistakes = [
        ['name', fn () => new RsQueue('', backend: $dsn)],
        ['maxAttempts', fn () => new RsQueue('jobs', maxAttempts: 0, backend: $dsn)],
        ['keep', fn () => new RsQueue('jobs', keep: -1, backend: $dsn)],
        ['size', fn () => new RsQueue('jobs', size: 8, backend: $dsn)],
        ['size', fn () => new RsQueue('jobs', size: '8K', backend: $dsn)],
        ['size', fn () => new RsQueue('jobs', size: 'large', backend: $dsn)],
        ['backoff', fn () => new RsQueue('jobs', backend: $dsn, backoff: [])],
        ['backoff', fn () => new RsQueue('jobs', backend: $dsn, backoff: range(0, 100))],
        ['backoff', fn () => new RsQueue('jobs', backend: $dsn, backoff: [1, -1])],
        ['backoff', fn () => new RsQueue('jobs', backend: $dsn, backoff: [NAN])],
        ['backoff', fn () => new RsQueue('jobs', backend: $dsn, backoff: ['soon'])],
        ['priority', fn () => $queue->push(1, priority: 101)],
        ['priority', fn () => $queue->pushMany([1], priority: -101)],
        ['group', fn () => $queue->push(1, group: '')],
        ['group', fn () => $queue->add('id', 1, group: str_repeat('g', 256))],
        ['id', fn () => $queue->add('', 1)],
        ['id', fn () => $queue->cancel('')],
        ['reason', fn () => $job->retry(reason: $long)],
        ['delay', fn () => $queue->pushMany([1], NAN)],
        ['delay', fn () => $queue->push(1, -1)],
        ['delay', fn () => $queue->push(1, INF)],
        ['id', fn () => $queue->push(1, id: '')],
        ['id', fn () => $queue->status(str_repeat('i', 256))],
        ['timeout', fn () => $queue->pop(NAN)],
        ['timeout', fn () => $queue->await($id, -1)],
        ['ttl', fn () => $queue->pop(0, 0)],
        ['queues', fn () => RsQueue::popAny([])],
        ['queues', fn () => RsQueue::popAny([$queue, new RsQueue('jobs', backend: shmDsn())], 0)],
        ['maxJobs', fn () => $queue->consume('is_object', -1)],
        ['idleTimeout', fn () => $queue->consume('is_object', idleTimeout: -1)],
        ['limit', fn () => $queue->failed(-1)],
        ['fraction', fn () => $job->progress(50)],
        ['fraction', fn () => $job->progress(NAN)],
        ['message', fn () => $job->progress(1, $long)],
        ['reason', fn () => $job->fail($long)],
        ['delay', fn () => $job->retry(-1)],
        ['delay', fn () => $job->release(NAN)],
    ];
    foreach ($mistakes as [$argument, $mistake]) {
        assertThrows(ValueError::class, $mistake, "(\$$argument)");
    }
    assertThrows(TypeError::class, fn () => RsQueue::popAny([$queue, 'jobs']), '($queues)');
    assertThrows(Exception::class, fn () => $queue->push(strlen(...)), 'Closure');
    assertThrows(Exception::class, fn () => $job->ack(strlen(...)), 'Closure');
    assertThrows(Error::class, fn () => new RsJob(), 'directly');
    assertThrows(Error::class, fn () => clone $job, 'uncloneable');
    assertCounts($queue, running: 1);

    $job->progress(1, substr($long, 1));
    $job->ack(false);
    assertStatus($queue, $id, result: false, message: substr($long, 1));
});
assertThrows(RsUnsupportedException::class, fn () => new RsQueue('jobs', backend: flockDsn()), 'shm://');
echo "ok\n";
?>
--EXPECT--
ok
