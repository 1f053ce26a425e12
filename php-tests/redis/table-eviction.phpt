--TEST--
An evicting table drops its own idlest entries before Redis is full, so locks and jobs find room
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

const MAX_MEMORY = 12 << 20;

/** Writes $megabytes in pages of 1 to 30 kB, by each way that there is. */
function flood(RsSharedTable $cache, int $megabytes, ?Closure $meanwhile = null): void
{
    for ($round = 0, $run = uniqueName(); $round < 5 * $megabytes; $round++) {
        $pages = [];
        foreach (range(1, 13) as $page) {
            $pages["$run $round $page"] = str_repeat('x', mt_rand(1000, 30_000));
        }
        match ($round % 3) {
            0 => $cache->setMany($pages),
            1 => array_map($cache->set(...), array_keys($pages), $pages),
            2 => array_map($cache->add(...), array_keys($pages), $pages),
        };
        $meanwhile?->__invoke();
    }
}

/** @param list<RedisServer> $servers */
function checkRoomStays(string $dsn, array $servers): RsSharedTable
{
    array_map(fn (RedisServer $server) => $server->command('CONFIG', 'SET', 'maxmemory', MAX_MEMORY), $servers);
    ($other = new RsSharedTable('cache:', backend: $dsn))->setMany(array_fill(0, 500, 'kept'));
    $queue = new RsQueue('jobs', backend: $dsn);
    $cache = new RsSharedTable('cache', evict: true, backend: $dsn);
    flood($cache, 14 * count($servers), function () use ($servers, $queue, $dsn) {
        $queue->push('job');
        assertTrue(canAcquire($dsn, 'lock'));
        array_map(fn ($server) => assertBetween(0, 0.95 * MAX_MEMORY, (int) $server->info('used_memory')), $servers);
    });
    $stats = $cache->stats();
    assertSame(910 * count($servers), $stats['entries'] + $stats['evictions']);
    assertSame($stats['evictions'], array_column(rsipc_inspect($dsn)['tables'], 'evictions', 'name')['cache']);
    assertSame((int) round(0.8 * MAX_MEMORY * count($servers), -3), (int) round($stats['limit'], -3));
    assertBetween(0.5 * $stats['limit'], 1.1 * $stats['limit'], $stats['used']);
    assertSame([500, 70 * count($servers)], [count($other), $queue->counts()['ready']]);
    return $cache;
}

scoped(function () {
    $cluster = startCluster();
    checkRoomStays($cluster->dsn(), $cluster->nodes);
});

$server = RedisServer::start();
$dsn = $server->dsn();
$cache = checkRoomStays($dsn, [$server]);
$tooLarge = ['small' => 1, 'large' => str_repeat('x', $cache->stats()['maxValueSize'])];
assertThrows(RsFullException::class, fn () => $cache->setMany($tooLarge), 'maxmemory');
assertFalse($cache->has('small'));

// What is read stays. Redis tells idle times in whole seconds.
$keys = iterator_to_array($cache->keys(), false);
shuffle($keys);
[$hot, $cold] = [array_slice($keys, 0, 50), array_slice($keys, 50)];
eventually(fn () => $server->command('OBJECT', 'IDLETIME', "rsipc:v1:table:cache:$cold[0]") >= 2);
$cache->getMany($hot);
flood($cache, 1);
assertSame(count($hot), count($cache->getMany($hot)));
assertBetween(0, count($cold) - 1, count($cache->getMany($cold)));

// A second table gets room beside the first.
flood($second = new RsSharedTable('second', evict: true, backend: $dsn), 3);
assertBetween(0.03 * MAX_MEMORY, INF, $second->stats()['used']);

// Something else has filled the server. Only an evicting object can still write.
$server->command('CONFIG', 'SET', 'maxmemory', intdiv(MAX_MEMORY, 2));
assertThrows(RsBackendException::class, fn () => (new RsSharedTable('cache', backend: $dsn))->set('a', 1), 'memory');
assertSame(1, $cache->increment('counter'));
$cache->destroy();
assertSame([0, 0], [count($cache), $cache->stats()['evictions']]);

// Entries of an object that does not evict go too, and for a user who may not ask how full the server is.
$server = RedisServer::start('maxmemory ' . MAX_MEMORY);
flood(new RsSharedTable('cache', backend: $server->dsn()), 7);
$server->command('ACL', 'SETUSER', 'default', '-info', '-memory', '-object', '-dbsize');
flood($cache = new RsSharedTable('cache', evict: true, backend: $server->dsn()), 8);
assertSame([null, null], [$cache->stats()['used'], $cache->stats()['limit']]);
assertBetween(1, INF, $cache->stats()['evictions']);

// With room to spare, a write is one command.
$server = RedisServer::start('maxmemory 1gb');
$cache = new RsSharedTable('cache', evict: true, backend: $server->dsn(['lease' => 1000]));
array_map(fn (int $key) => $cache->set("$key", 'value'), range(1, 2000));
assertSame([2000, 0], [$server->calls('set'), $server->calls('scan')]);
assertBetween(1, 40, $server->calls('dbsize'));
echo "ok\n";
?>
--EXPECT--
ok
