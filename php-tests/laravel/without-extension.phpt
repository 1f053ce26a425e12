--TEST--
Without the extension the application boots, and each driver says how to install it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\RateLimiter;
use RsIpc\Tests\Laravel\App;


$app = new App(shmDsn());
spawn(function () use ($app) {
    $app->boot();
    loadLibraries('Symfony/Component/Lock', 'Symfony/Component/Semaphore');
    assertTrue(Cache::store('file')->forever('a', 1));
    // Providers do this as they boot, and so during package:discover.
    RateLimiter::for('api', static fn () => null);
    app('session')->driver();
    Queue::connection();
    assertSame(0, $app->artisan('package:discover')->wait());

    $named = [
        'cache.stores.rsipc.driver' => static fn () => Cache::get('a'),
        'queue.connections.rsipc.driver' => static fn () => Queue::size(),
        'session.driver' => static fn () => app('session')->driver()->start(),
    ];
    foreach ($named as $setting => $use) {
        assertThrows(LogicException::class, $use, $setting);
    }
    $uses = [
        ...$named,
        static fn () => Cache::lock('a'),
        static fn () => new RsIpc\Symfony\LockStore(),
        static fn () => new RsIpc\Symfony\SemaphoreStore(),
    ];
    foreach ($uses as $use) {
        assertThrows(LogicException::class, $use, 'needs the rsipc extension', 'docs/install.md');
    }
}, env: withoutExtension())->result();
echo "ok\n";
?>
--EXPECT--
ok
