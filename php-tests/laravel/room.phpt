--TEST--
Nothing needs sizing: the cache evicts, and pushes out no session, counter or signal
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\RateLimiter;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;
use RsIpc\Tests\RedisServer;

function assertKeptThrough(Closure $pressure): void
{
    Site::sessions()->write('customer', 'basket');
    RateLimiter::hit('login', 600);
    Cache::forever('illuminate:queue:restart', 1234);
    Cache::put('job-exceptions:uuid', 2, 600);
    $pressure();
    assertSame('basket', Site::sessions()->read('customer'));
    assertSame([1, true], [RateLimiter::attempts('login'), RateLimiter::tooManyAttempts('login', 1)]);
    $state = ['illuminate:queue:restart' => 1234, 'job-exceptions:uuid' => 2];
    assertSame($state, Cache::many(array_keys($state)));
}

function addTenant(string $name, string $dsn): string
{
    config(["cache.stores.$name" => ['driver' => 'rsipc', 'backend' => $dsn, 'prefix' => $name]]);
    return $name;
}

ini_set('error_log', $log = tempPath());

$dsn = shmDsn() . '?max_size=16M';
(new App($dsn))->boot();
assertKeptThrough(fn () => Site::cachePages(300));
assertTrue(Site::tables($dsn)['laravel-cache:shop_cache']['evictions'] > 200);
assertTrue(Cache::flush() && RateLimiter::attempts('login') === 0 && Cache::get('illuminate:queue:restart') === null);

// What can never fit is refused, and does not leave the value that it was to replace.
assertSame([true, false], [Cache::forever('big', 'old'), Cache::forever('big', str_repeat('x', 5 << 20))]);
assertFalse(Cache::putMany(['huge' => str_repeat('x', 5 << 20), 'small' => 1], 60));
assertSame(['big' => null, 'huge' => null, 'small' => 1], Cache::many(['big', 'huge', 'small']));
assertContains('cache.stores.rsipc.size', file_get_contents($log));

// The counter goes between add() and increment().
Cache::add('hits', 0, 60);
Cache::getStore()->table()->delete('hits');
assertSame(1, Cache::increment('hits'));
assertBetween(1, 60, Cache::getStore()->table()->ttl('hits'));

$dsn = RedisServer::start('maxmemory 16mb')->dsn();
(new App($dsn))->boot();
assertKeptThrough(function () {
    Site::cachePages(200);
    Site::receiveVisitors(300);
});
assertSame(301, Site::tables($dsn)['laravel-sessions:shop_cache']['entries']);

// The caches of many tenants fill the namespace, and give way to the rest.
$dsn = shmDsn() . '?max_size=8M';
(new App($dsn))->boot();
$crowd = fn () => array_map(fn (int $tenant) => Site::cachePages(30, addTenant("t$tenant", $dsn)), range(1, 6));
assertKeptThrough($crowd);
Site::receiveVisitors(3000);
$sessions = Site::tables($dsn)['laravel-sessions:shop_cache'];
assertSame([3001, 0], [$sessions['entries'], $sessions['evictions']]);
array_map(fn () => Queue::pushRaw(str_repeat('j', 20_000)), range(1, 60));
assertTrue(Cache::lock('order')->get());

// At their own limit, sessions that were never revisited go first.
$dsn = shmDsn();
(new App($dsn, ['session.rsipc.size' => '256K']))->boot();
$regulars = array_map(fn (int $number) => "regular $number", range(1, 20));
array_map(fn (string $id) => Site::sessions()->write($id, $id), $regulars);
foreach (range(1, 8) as $_) {
    assertSame($regulars, array_map(Site::sessions()->read(...), $regulars));
    Site::receiveVisitors(300);
}
assertTrue(Site::tables($dsn)['laravel-sessions:shop_cache']['evictions'] > 1000);

// A name costs next to nothing.
$dsn = shmDsn();
$app = new App($dsn);
$app->boot();
assertSame(0, $app->artisan('queue:monitor', 'defualt')->wait());
assertSame([0, null], [Queue::size('mial'), Cache::store(addTenant('idle', $dsn))->get('a')]);
assertSame([[], []], [rsipc_inspect($dsn)['queues'], Site::tables($dsn)]);
array_map(fn (int $tenant) => Cache::store(addTenant("t$tenant", $dsn))->forever('a', 1), range(1, 50));
assertBetween(1, 50 * 32768, array_sum(array_column(Site::tables($dsn), 'size')));
echo "ok\n";
?>
--EXPECT--
ok
