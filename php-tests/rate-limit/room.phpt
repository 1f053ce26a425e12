--TEST--
A full back end lets nobody through, idle keys free their room, and a decision is one step
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

/** Gives how many new keys passed before one threw. */
function fill(RsRateLimiter $limiter, string $class, string ...$mentions): int
{
    $keys = 0;
    $flood = function () use ($limiter, &$keys) {
        for (; $keys < 100_000; $keys++) {
            assertTrue($limiter->attempt("key $keys")['allowed']);
        }
    };
    assertThrows($class, $flood, ...$mentions);
    return $keys;
}

$limiter = new RsRateLimiter('it', 1, 1000, backend: shmDsn() . '?max_size=1M');
$limiter->attempt('early');
$room = fill($limiter, RsFullException::class, 'rate limiter "it"', 'max_size');
assertBetween(3000, INF, $room);
assertThrows(RsFullException::class, fn () => $limiter->acquire("key $room"));
foreach (['early', ...array_map(fn (int $key) => "key $key", range(0, $room - 1))] as $key) {
    assertFalse($limiter->attempt($key)['allowed'], $key);
}

$limiter = new RsRateLimiter('it', 1000, 1, backend: shmDsn() . '?max_size=1M');
for ($key = 0; $key < 5 * $room; $key++) {
    assertTrue($limiter->attempt("key $key")['allowed']);
}

$server = RedisServer::start();
$limiter = new RsRateLimiter('it', 1, 1000, backend: $server->dsn(['lease' => 1000]));
$limiter->attempt('early');
$server->command('CONFIG', 'RESETSTAT');
array_map(fn (int $key) => $limiter->attempt("one trip $key"), range(1, 20));
$limiter->acquire('one trip');
assertSame([21, 0], [$server->calls('evalsha'), $server->calls('eval')]);
assertBetween(900_000, 1_000_002, $server->command('PTTL', 'rsipc:v1:limiter:it:early'));

$server->command('CONFIG', 'SET', 'maxmemory', 1);
assertSame(0, fill($limiter, RsBackendException::class, 'out of memory'));
assertFalse($limiter->attempt('early')['allowed']);

$forgetful = RedisServer::start('maxmemory 100mb', 'maxmemory-policy allkeys-lru');
fill(new RsRateLimiter('it', 1, 1, backend: $forgetful->dsn()), RsBackendException::class, 'noeviction');
echo "ok\n";
?>
--EXPECT--
ok
