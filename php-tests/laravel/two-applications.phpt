--TEST--
A second application with a stock prefix is refused, and a new release of the first is not
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;


/** @return list<string> for the cache, a lock, the session and the queue: 'works', or the refusal */
function outcomes(App $app): array
{
    $app->boot();
    $uses = [
        fn () => Cache::get('a'),
        fn () => Cache::lock('a')->get(fn () => 1),
        fn () => app('session')->driver()->getHandler()->read('id'),
        fn () => Queue::size(),
    ];
    return array_map(function (Closure $use) {
        try {
            $use();
            return 'works';
        } catch (LogicException $refusal) {
            return $refusal->getMessage();
        }
    }, $uses);
}

function assertWorks(App $app): void
{
    assertSame(array_fill(0, 4, 'works'), outcomes($app));
}

onEachBackend('table queue', function (string $dsn) {
    foreach ([['Laravel', 'laravel_cache'], ['', ''], ['laravel', 'laravel-cache-']] as [$name, $prefix]) {
        $stock = ['app.name' => $name, 'cache.prefix' => $prefix];
        assertWorks($first = new App($dsn, $stock + ['app.key' => 'first']));
        $second = new App($dsn, $stock + ['app.key' => 'second']);
        foreach (outcomes($second) as $use => $refusal) {
            assertContains($first->folder, $refusal);
            assertContains($use === 3 ? 'APP_NAME' : 'CACHE_PREFIX', $refusal);
        }
    }
    assertSame(0, $second->artisan('list')->wait(), 'a command that uses no driver');
    assertWorks(new App($dsn, ['app.name' => 'blog', 'cache.prefix' => 'blog-cache-', 'app.key' => 'second']));
    assertContains('APP_NAME', outcomes(new App($dsn, $stock + ['app.key' => 'first', 'app.env' => 'staging']))[3]);

    assertWorks($release = new App($dsn, $stock + ['app.key' => 'first']));
    $rekeyed = new App($dsn, $stock + ['app.key' => 'new']);
    remove("$rekeyed->folder/storage");
    symlink("$release->folder/storage", "$rekeyed->folder/storage");
    assertWorks($rekeyed);
    assertWorks(new App($dsn, $stock + ['app.key' => 'newer', 'app.previous_keys' => ['new']]));

    preg_match_all('/`rsipc (.+?)`/', outcomes($second)[3], $advice);
    foreach ($advice[1] as $command) {
        runCommand(rsipcCommand($dsn, ...explode(' ', $command)));
    }
    assertWorks($second);
});

$stock = ['app.name' => 'Laravel', 'cache.prefix' => ''];
[$dsn, $site] = [shmDsn(), tempFolder()];
assertWorks(new App($dsn, $stock, "$site/releases/1"));
assertWorks(new App($dsn, $stock, "$site/releases/2"));
assertContains('CACHE_PREFIX', outcomes(new App($dsn, $stock))[0]);
echo "ok\n";
?>
--EXPECT--
ok
