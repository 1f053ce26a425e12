--TEST--
status= frees the id of a job that was not published, and runs each published one once
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('broker lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);

    // Killed between the table and the broker, which here never answers.
    $silent = stream_socket_server('tcp://127.0.0.1:0');
    $stuck = preg_replace('/127\.0\.0\.1:\d+/', stream_socket_get_name($silent, false), $dsn, 1);
    $producer = spawn(fn () => (new RsQueue('jobs', backend: $stuck))->push('never', id: 'a'));
    $connection = stream_socket_accept($silent, PATIENCE);
    $producer->kill();
    assertSame([null, true, ['second']], [$queue->status('a'), $queue->add('a', 'second'), drain($queue)]);
    $stuck = preg_replace('/\btimeout=[\d.]+/', 'timeout=0.1', $stuck, 1);
    assertThrows(RsBackendException::class, fn () => (new RsQueue('jobs', backend: $stuck))->push('never', id: 'b'));
    assertSame([null, true, ['second']], [$queue->status('b'), $queue->add('b', 'second'), drain($queue)]);

    // Killed anywhere, mostly while the broker confirms. The next producer starts from the first id again.
    for ($round = 0, $last = 0; $round < 15; $round++) {
        $producer = spawn(function () use ($dsn, $last) {
            $queue = new RsQueue('jobs', backend: $dsn);
            for ($number = 0; true; $number++) {
                $queue->push($number, id: "job $number");
                $number === $last + 1 && say('pushing');
            }
        })->expect('pushing');
        usleep(random_int(0, 1000));
        $producer->kill();
        while ($queue->status('job ' . ($last + 1)) !== null) {
            $last++;
        }
    }
    $queue->push($last + 1, id: 'job ' . ($last + 1));
    assertSame(range(0, $last + 1), drain($queue));

    // A forgotten job never runs, though the broker has its message and its id is taken again.
    $queue->push('old', id: 'c');
    assertSame([true, null, true], [$queue->forget('c'), $queue->status('c'), $queue->add('c', 'new')]);
    assertSame(['new'], drain($queue));
    $queue->push('fails', id: 'd');
    $queue->pop(PATIENCE)->fail('no');
    assertSame([true, [], false], [$queue->forget('d'), $queue->failed(), $queue->requeue('d')]);

    // Its escaped form is almost as long as a message's id may be.
    $json = new RsQueue('jobs', backend: "$dsn&payload=json");
    $json->push('escaped', id: 'заказ');
    assertSame([['escaped'], 'done'], [drain($json), $json->status('заказ')['state']]);

    // No worker is there to hear of the death from the broker.
    $queue->push('poison', id: 'e');
    foreach ([1, 2, 3] as $attempts) {
        $worker = spawnWorker($dsn);
        assertStatus($queue, 'e', state: 'running', attempts: $attempts);
        $worker->kill();
        assertStatus($queue, 'e', state: 'ready', error: 'The worker died without answering');
    }
    eventually(fn () => assertSame(null, $queue->pop(0.05)) ?? $queue->status('e')['state'] === 'failed');
    assertThrows(RsJobFailedException::class, fn () => $queue->await('e'), 'The worker died');
    assertTrue($queue->requeue('e'));
    assertSame(['poison'], drain($queue));

    // The table is lost, or the producer has none: the jobs still run, and are known from then on.
    parse_str(explode('?', $dsn)[1], $options);
    $queue->push('ours', id: 'é 1');
    (new RsSharedTable('rsipc-status:jobs', backend: $options['status']))->destroy();
    $theirs = (new RsQueue('jobs', backend: strstr($dsn, '&status=', true)))->push('theirs');
    assertSame(2, $queue->consume(fn (RsJob $job) => $job->payload(), maxJobs: 2));
    assertSame(['ours', 'theirs'], [$queue->await('é 1', 0), $queue->await($theirs, 0)]);

    // A full table refuses pushes, and workers still empty it.
    $cramped = withStatus(strstr($dsn, '&status=', true), shmDsn() . '?max_size=1M');
    $queue = new RsQueue('jobs', keep: 0, backend: $cramped);
    for ($pushed = 0; $pushed < 10; $pushed++) {
        $queue->push($pushed);
    }
    $ballast = new RsSharedTable('rsipc-status:jobs', backend: rawurldecode(explode('&status=', $cramped)[1]));
    $fill = fn () => array_map(fn (int $key) => $ballast->set("$key", str_repeat('b', 90)), range(1, 20_000));
    assertThrows(RsFullException::class, $fill);
    assertThrows(RsFullException::class, fn () => $queue->push('refused'), 'status=');
    assertSame(10, $queue->consume(fn () => str_repeat('r', 100_000), idleTimeout: 0));
    assertCounts($queue);

    // On Redis, a dead worker's lock lasts for a lease. The job does not wait for that.
    $dsn = withStatus(strstr($dsn, '&status=', true), redisDsn());
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->push('job', id: 'f');
    spawnWorker($dsn)->kill();
    eventually(fn () => $queue->status('f')['state'] === 'ready');
    spawnWorker($dsn)->send('done')->result();
    assertStatus($queue, 'f', state: 'done', attempts: 2, result: 'done');
});
echo "ok\n";
?>
--EXPECT--
ok
