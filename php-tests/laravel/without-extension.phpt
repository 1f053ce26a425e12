--TEST--
Without the extension the application boots, and each driver says how to install it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;


$app = new App(shmDsn());
spawn(function () use ($app) {
    $app->boot();
    loadLibraries('Symfony/Component/Lock', 'Symfony/Component/Semaphore');
    assertTrue(Cache::store('file')->forever('a', 1));
    $uses = [
        static fn () => Cache::get('a'),
        static fn () => Queue::size(),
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
