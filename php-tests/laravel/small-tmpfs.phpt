--TEST--
With no settings but the drivers' names, a busy site runs in a tmpfs of 64 MB
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to mount a small tmpfs');
skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;

$app = new App('', ['cache.stores.rsipc.backend' => null, 'queue.connections.rsipc.backend' => null]);
spawn(function () use ($app) {
    // In a mount namespace of its own, so the mounts end with this process.
    runCommand(['mount', '-t', 'tmpfs', '-o', 'size=64m', 'tmpfs', '/dev/shm']);
    runCommand(['mount', '-t', 'tmpfs', 'tmpfs', '/var/lib']);
    $app->boot();
    Site::cachePages(700);
    Site::receiveVisitors(5000);
    Site::dispatchUniqueJobs(300);
    Site::flushTags(300);
    Site::dispatchUniqueJobs(10);

    $tables = Site::tables(ini_get('rsipc.backend'));
    assertTrue($tables['laravel-cache:shop_cache']['evictions'] > 500);
    assertSame([5000, 300], [$tables['laravel-sessions:shop_cache']['entries'], Queue::size()]);
    assertSame([true, false], [Cache::lock('order')->get(), Cache::lock('order')->get()]);
}, under: ['unshare', '--mount'])->result();
echo "ok\n";
?>
--EXPECT--
ok
