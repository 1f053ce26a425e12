--TEST--
One setting moves every driver, and each error names the setting behind it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\RateLimiter;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;

/** @return array<string, list<Closure>> by the setting that has its DSN */
function uses(): array
{
    return [
        'cache.stores.rsipc.backend' => [
            fn () => Cache::get('a'),
            fn () => Cache::put('a', 1, 60),
            fn () => Cache::tags('t')->flush(),
            fn () => Cache::lock('a')->get(),
            fn () => Cache::lock('a')->isLocked(),
            fn () => RateLimiter::hit('a'),
            fn () => Site::sessions()->read('id'),
        ],
        'queue.connections.rsipc.backend' => [
            fn () => Queue::pushRaw('{}'),
            fn () => Queue::bulk(['a', 'b']),
            fn () => Queue::pop(),
            fn () => Queue::size(),
            fn () => Queue::totalSize(),
        ],
    ];
}

$unset = ['cache.stores.rsipc.backend' => null, 'queue.connections.rsipc.backend' => ''];
$dsn = redisDsn();
$app = new App('', $unset);
$store = function () use ($app) {
    $app->boot();
    assertTrue(Cache::forever('a', 1) && Site::sessions()->write('id', 'data') && Queue::pushRaw('{}') !== '');
};
$ini = ['rsipc.backend' => $elsewhere = shmDsn()];
spawn($store, $ini, env: ['RSIPC_BACKEND' => $dsn])->result();
assertSame(['laravel-cache:shop_cache', 'laravel-sessions:shop_cache'], array_keys(Site::tables($dsn)));
// Once the configuration is cached, Laravel no longer reads .env.
file_put_contents("$app->folder/bootstrap/cache/config.php", spawn(function () use ($app) {
    $app->boot();
    return '<?php return ' . var_export(config()->all(), true) . ';';
}, env: ['RSIPC_BACKEND' => $dsn])->result());
spawn($store, $ini)->result();
assertSame([[2], false], [array_column(rsipc_inspect($dsn)['queues'], 'ready'), is_dir(folderOf($elsewhere))]);

$down = 'redis+unix://' . tempPath() . '?timeout=0.02';
foreach (['reddis://host' => ValueError::class, $down => RsBackendException::class] as $dsn => $class) {
    // A stock prefix is claimed before anything else is done.
    foreach ([[], ['app.name' => 'Laravel', 'cache.prefix' => '']] as $names) {
        (new App($dsn, $names))->boot();
        foreach (uses() as $setting => $uses) {
            array_map(fn (Closure $use) => assertThrows($class, $use, $setting), $uses);
        }
    }
    (new App('', ['rsipc.backend' => $dsn]))->boot();
    array_map(fn (array $uses) => assertThrows($class, $uses[0], 'RSIPC_BACKEND'), uses());
    (new App(shmDsn(), ['session.rsipc.backend' => $dsn]))->boot();
    assertThrows($class, fn () => Site::sessions()->read('id'), 'session.rsipc.backend');
}
(new App(flockDsn()))->boot();
array_map(fn (array $uses) => assertThrows(RsUnsupportedException::class, $uses[0], '.rsipc.backend'), uses());

$strict = ['size' => '128K', 'evict' => false];
$tiny = ['driver' => 'rsipc', 'backend' => $dsn = shmDsn(), 'size' => '1K'];
(new App($dsn, ['cache.stores.rsipc' => $strict, 'session.rsipc' => $strict, 'cache.stores.tiny' => $tiny]))->boot();
Cache::tags('t')->forever('a', 1);
assertThrows(RsFullException::class, fn () => Site::cachePages(20), 'cache.stores.rsipc.size');
assertThrows(RsFullException::class, fn () => array_map(fn (int $key) => Cache::increment($key), range(1, 5000)));
assertSame([true, null], [Cache::tags('t')->flush(), Cache::tags('t')->get('a')], 'a flush of a full store');
assertThrows(RsFullException::class, fn () => Site::receiveVisitors(2000), 'session.rsipc.size');
assertThrows(ValueError::class, fn () => Cache::store('tiny')->get('a'), 'cache.stores.tiny.size');
echo "ok\n";
?>
--EXPECT--
ok
