<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\RedisServer;

// A returning visitor's request, from the framework's boot to its response.
const LARAVEL_PAGE = <<<'PHP'
    use Illuminate\Cache\RateLimiting\Limit;
    use Illuminate\Routing\Middleware\ThrottleRequests;
    use Illuminate\Session\Middleware\StartSession;
    use Illuminate\Support\Facades\{Cache, RateLimiter, Route};

    $_COOKIE['shop_session'] = str_repeat('a', 40);
    $app->serve(function (): void {
        RateLimiter::for('visitors', fn () => Limit::perMinute(1_000_000)->by('203.0.113.7'));
        Route::middleware([StartSession::class, ThrottleRequests::class . ':visitors'])->get('/', function () {
            for ($i = 0; $i < 20; $i++) {
                Cache::get("products:$i") ?? exit;
            }
            Cache::lock('basket', 10)->block(10, fn () => session()->increment('visits'));
            return 'done';
        });
    });
    PHP;

$requests = static function (App $app): Closure {
    spawn(static function () use ($app): void {
        $app->boot();
        $product = static fn (int $id): array => ['id' => $id, 'name' => "Product $id", 'price' => $id * 1.5];
        for ($i = 0; $i < 20; $i++) {
            Cache::forever("products:$i", array_map($product, range(1, 20)));
        }
        $app->cacheConfig();
    })->result();
    $start = sprintf(
        'require %s; $app = unserialize(%s);',
        var_export(__DIR__ . '/../../php-tests/support/bootstrap.php', true),
        var_export(serialize($app), true),
    );
    return FastCgi::requests(startFpm(), $start . LARAVEL_PAGE);
};

return static function () use ($requests): Generator {
    $production = ['app.debug' => false];
    $ours = $requests(new App(localDsn(), $production));
    $redis = ['session.driver' => 'redis', 'database.redis.options.persistent' => true];
    $files = ['cache.default' => 'file', 'session.driver' => 'file', 'session.files' => tempFolder()];
    $peers = [
        "Laravel's Redis drivers" => App::stock(RedisServer::start(), $production + $redis),
        "Laravel's file drivers" => new App(localDsn(), $production + $files),
    ];
    foreach ($peers as $name => $app) {
        yield Measure::speed('a whole request', $ours, $name, $requests($app), Target::times(1));
    }
};
