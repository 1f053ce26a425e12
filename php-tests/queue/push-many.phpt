--TEST--
pushMany() adds all or none, whether it is refused or killed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue batch lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    assertSame([], $queue->pushMany([]));
    assertSame([true, false], [$queue->add('known', 'first'), $queue->add('known', 'second')]);
    $ids = $queue->pushMany(['a', 'own' => 'b', 'known' => 'third', 7 => 'c']);
    assertSame([32, 'own', 'known', 32], [strlen($ids[0]), $ids[1], $ids[2], strlen($ids[3])]);
    assertSame(['first', 'a', 'b', 'c'], drain($queue));
    assertFalse($queue->add('own', 'done already'));

    $large = str_repeat('x', 33 << 20);
    ini_set('memory_limit', '-1');
    assertThrows(Exception::class, fn () => $queue->pushMany([1, strlen(...)]), 'Closure');
    assertThrows(ValueError::class, fn () => $queue->pushMany([1, '' => 2]), '($payloads)', '1 to 255 bytes');
    assertThrows(ValueError::class, fn () => $queue->pushMany(range(0, 50_000)), '($payloads)', 'at most 50000');
    assertThrows(ValueError::class, fn () => $queue->pushMany([$large, $large]), '($payloads)', '67108864 bytes');
    $small = new RsQueue('small', size: '64K', backend: $dsn);
    assertThrows(RsFullException::class, fn () => $small->pushMany(range(1, 5000)), '"small"', 'Raise $size');
    assertCounts($small);
    assertCounts($queue);

    $queue->pushMany(['second', 'third'], group: 'g');
    $queue->pushMany(['first'], priority: 1);
    $queue->pushMany(['later', 'later'], delay: 3600);
    assertCounts($queue, ready: 2, delayed: 3);
    assertSame(['first', 'second', 'third'], drain($queue));
    $queue->clear();

    for ($round = 0; $round < 10; $round++) {
        $producer = spawn(function () use ($dsn, $round) {
            $queue = new RsQueue('jobs', backend: $dsn);
            say('pushing');
            for ($batch = 0; $batch < 10; $batch++) {
                $queue->pushMany(range(1, 1500), group: $round % 2 ? "group $batch" : null);
            }
            hear();
        })->expect('pushing');
        usleep(random_int(0, 30_000));
        $producer->kill();
        assertSame(0, $queue->clear() % 1500, 'jobs of a part of a batch');
    }
});

onEachBackend('queue batch', function (string $dsn) {
    $queue = new RsQueue('largest', backend: $dsn);
    assertSame(50_000, count(array_unique($queue->pushMany(range(1, 50_000)))));
    assertCounts($queue, ready: 50_000);
    assertSame(1, $queue->pop(0)->payload());
});
echo "ok\n";
?>
--EXPECT--
ok
