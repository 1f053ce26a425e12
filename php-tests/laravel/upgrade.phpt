--TEST--
What the released drivers stored is found after the upgrade
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\RateLimiter;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;
use RsIpc\Tests\Laravel\TalkingJob;
use RsIpc\Tests\Laravel\UniqueJob;

$old = tempFolder();
runCommand(['git', 'archive', '--output', "$old/bridge.tar", 'd64072e', 'bridge'], in: __DIR__ . '/../..');
runCommand(['tar', '-xf', 'bridge.tar'], in: $old);

$check = function (string $dsn, array $changes) use ($old) {
    $app = new App($dsn, $changes);
    spawnReleased(function () use ($app, $old) {
        $load = static fn (string $class) => str_starts_with($class, 'RsIpc\\')
            && is_file($file = "$old/bridge/src/" . strtr(substr($class, 6), '\\', '/') . '.php')
            && require $file;
        spl_autoload_register($load, prepend: true);
        $app->boot();
        assertContains($old, (new ReflectionClass(Cache::getStore()))->getFileName());
        Cache::put('page', 'html', 600);
        Cache::increment('views', 5);
        Cache::tags(['a', 'b'])->forever('tagged', 1);
        Cache::forever('illuminate:queue:restart', 1234);
        array_map(static fn (string $key) => RateLimiter::hit($key, 600), ['read', 'read', 'hit', 'hit', 'cleared']);
        Site::sessions()->write('customer', 'basket');
        Site::sessions()->write('leaving', 'basket');
        TalkingJob::dispatch('first');
        UniqueJob::dispatch('unique');
    })->result();

    $app->boot();
    assertSame(['html', 6], [Cache::get('page'), Cache::increment('views')]);
    assertSame([1, 1234], [Cache::tags(['a', 'b'])->get('tagged'), Cache::get('illuminate:queue:restart')]);
    assertSame([true, 3], [RateLimiter::tooManyAttempts('read', 2), RateLimiter::hit('hit', 5)]);
    assertBetween(500, 600, RateLimiter::availableIn('hit'));
    assertBetween(500, 600, (new RsSharedTable('laravel-counters:shop_cache', backend: $dsn))->ttl('hit'));
    RateLimiter::clear('cleared');
    Site::sessions()->destroy('leaving');
    assertSame([0, 'basket'], [RateLimiter::attempts('cleared'), Site::sessions()->read('customer')]);
    assertSame('', Site::sessions()->read('leaving'));
    Cache::tags('b')->flush();
    assertSame(null, Cache::tags(['a', 'b'])->get('tagged'));
    UniqueJob::dispatch('duplicate');
    assertSame(['first', 'unique'], App::drain());

    if (str_starts_with($dsn, 'redis')) {
        assertSame(0, $app->artisan('queue:restart')->wait());
        assertTrue(Cache::getStore()->table()->get('illuminate:queue:restart') > 1234, 'where old workers look');
    }
};
$check(shmDsn(), []);
$check(shmDsn(), ['session.store' => 'rsipc']);
$check(redisDsn(), []);
echo "ok\n";
?>
--EXPECT--
ok
