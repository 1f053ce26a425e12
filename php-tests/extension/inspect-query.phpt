--TEST--
rsipc_inspect() names its namespace, filters and bounds its locks, and tells who waits and who works
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\RedisServer;

$names = fn (array $inventory) => array_column($inventory['locks'], 'name');

onEachBackend('lock detached', function (string $dsn) use ($names) {
    (new RsLock('order:oldest', owner: 'me', detached: true, backend: $dsn))->acquire();
    eventually(fn () => rsipc_inspect($dsn)['totals']['locks']['oldest'] > 0.01, 'the first hold to age');
    foreach (range(1, 30) as $number) {
        (new RsLock("order:$number", ttl: 1000, owner: 'me', detached: true, backend: $dsn))->acquire();
    }
    spawnHolder($dsn, 'cart *:1');
    $first = spawnWaiter($dsn, 'cart *:1');
    awaitWaiters($dsn, 'cart *:1', 1);
    $second = spawnWaiter($dsn, 'cart *:1');
    awaitWaiters($dsn, 'cart *:1', 2);

    $found = rsipc_inspect($dsn, limit: 2);
    assertSame(['cart *:1', 'order:oldest'], $names($found));
    [$longest, $other] = $found['locks'][0]['waiting'];
    assertSame([$first->pid, $second->pid, gethostname()], [$longest['pid'], $other['pid'], $longest['host']]);
    assertTrue($longest['age'] > $other['age']);
    $totals = ['names' => 32, 'holders' => 32, 'waiters' => 2, 'detached' => 31, 'withoutTtl' => 1, 'others' => 0];
    assertSame($totals + ['estimated' => false], array_diff_key($found['totals']['locks'], ['oldest' => 0]));

    assertSame(['order:3', 'order:30'], $names(rsipc_inspect($dsn, filter: 'r:3')));
    assertSame(['cart *:1'], $names(rsipc_inspect($dsn, filter: '*')));
    $found = rsipc_inspect($dsn, lockPrefixes: ['cart', 'order:old']);
    assertSame([['cart *:1', 'order:oldest'], 30], [$names($found), $found['totals']['locks']['others']]);
    $found = rsipc_inspect($dsn, limit: 0);
    assertSame([[], 32], [$found['locks'], $found['totals']['locks']['names']]);
});

onEachBackend('queue stats', function (string $dsn) {
    $look = fn () => rsipc_inspect($dsn, filter: 'mail')['queues'][0];
    $idle = spawn(function () use ($dsn) {
        RsQueue::popAny([new RsQueue('other', backend: $dsn), new RsQueue('mail', backend: $dsn)]);
    });
    $queue = new RsQueue('mail', size: '256K', backend: $dsn);
    $queue->push('later', 1000);
    eventually(fn () => $look()['workers'] === 1, 'the idle worker to show');
    $between = spawn(function () use ($dsn) {
        $queue = new RsQueue('mail', backend: $dsn);
        $queue->pop(0);
        say('polled');
        hear();
        unset($queue);
        hear();
    })->expect('polled');
    assertSame(2, $look()['workers']);
    $between->send();
    $idle->kill();
    eventually(fn () => $look()['workers'] === 0, 'both to go');

    assertSame($queue->stats(), array_intersect_key($look(), $queue->stats()));
    assertTrue($look()['fill'] < 0.05);
    foreach ([1, 300, 5000] as $bytes) {
        $fill = fn () => array_map(fn () => $queue->push(str_repeat('x', $bytes), 1000), range(1, 10_000));
        assertThrows(RsFullException::class, $fill);
        assertBetween(0.85, 1.0, $look()['fill']);
        $queue->clear();
    }
});

$dsn = shmDsn();
assertSame(rsipc_namespace($dsn)['location'], rsipc_namespace("$dsn/?timeout=3")['location']);
assertTrue(rsipc_namespace($dsn)['location'] !== rsipc_namespace(shmDsn())['location']);
(new RsSharedTable('cache', backend: "$dsn?max_size=8M"))->set('a', str_repeat('x', 1 << 20));
[$memory] = rsipc_inspect("$dsn?max_size=8M")['storage'];
assertSame(['memory', folderOf($dsn), 8 << 20], [$memory['kind'], $memory['location'], $memory['limit']]);
assertBetween(1 << 20, 2 << 20, $memory['used']);
assertSame(7 << 20, $memory['used'] + $memory['free']);
assertThrows(ValueError::class, fn () => rsipc_inspect($dsn, limit: -1));
assertThrows(ValueError::class, fn () => rsipc_inspect($dsn, queues: ['']));
assertThrows(TypeError::class, fn () => rsipc_inspect($dsn, lockPrefixes: [1]));

// A sample on Redis misses neither an awaited lock nor anything of another kind.
$server = RedisServer::start('maxmemory 100mb');
$dsn = $server->dsn();
$secret = rsipc_namespace(str_replace('://', '://me:hunter2@', $dsn));
assertSame([false, 'redis'], [str_contains(json_encode($secret), 'hunter2'), $secret['scheme']]);
foreach (range(1, 5000) as $number) {
    (new RsLock("order:$number", ttl: 1000, owner: 'me', detached: true, backend: $dsn))->acquire();
}
array_map(fn (int $number) => (new RsQueue("q$number", backend: $dsn))->push('job'), range(1, 20));
array_map(fn (int $number) => spawnWaiter($dsn, "order:$number"), [1, 2, 3]);
eventually(fn () => rsipc_inspect($dsn, limit: 0, estimate: true)['totals']['locks']['waiters'] === 3, 'waiters');
$found = rsipc_inspect($dsn, limit: 5, estimate: true);
assertSame([[1, 1, 1, 0, 0], 20], [array_column($found['locks'], 'waiters'), count($found['queues'])]);
assertSame([true, 100 << 20], [$found['totals']['locks']['estimated'], $found['storage'][0]['limit']]);
assertBetween(4000, 6000, $found['totals']['locks']['names']);
assertSame(['order:4999'], $names(rsipc_inspect($dsn, filter: 'order:4999', limit: 5, estimate: true)));
assertSame(5000, rsipc_inspect($dsn, limit: 5)['totals']['locks']['names']);
assertSame(5000, rsipc_inspect($server->dsn(['lock_prefix' => 'other:']))['totals']['locks']['others']);

// In a large database, later looks scan only a part, and still come to see what is new.
(new RsSharedTable('cache', backend: $dsn))->setMany(array_fill(0, 60_000, 1));
$look = fn () => rsipc_inspect($dsn, limit: 5, estimate: true);
assertSame(60_000, $look()['tables'][0]['entries']);
$server->command('CONFIG', 'RESETSTAT');
(new RsQueue('q1', backend: $dsn))->push('job');
assertSame(2, $look()['queues'][0]['ready']);
assertContains('cmdstat_scan:calls=40,', $server->command('INFO', 'commandstats'));
(new RsQueue('new', backend: $dsn))->push('job');
eventually(fn () => count($look()['queues']) === 21, 'the new queue to show');
echo "ok\n";
?>
--EXPECT--
ok
