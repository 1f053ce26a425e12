--TEST--
On one Redis, our lock and Laravel's own exclude each other
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\RedisServer;


$server = RedisServer::start();
App::stock($server)->boot();
[$ours, $theirs] = [Cache::store('rsipc'), Cache::store('redis')];

foreach ([[$ours, $theirs], [$theirs, $ours]] as [$old, $new]) {
    $lock = $old->lock('order_1', 60);
    assertSame([true, false], [$lock->get(), $new->lock('order_1', 60)->get()]);
    assertFalse($new->lock('order_1')->release());
    assertTrue($new->restoreLock('order_1', $lock->owner())->release(), "a job queued before the deploy");

    assertFalse($old->lock('order_1')->get(fn () => $new->lock('order_1', 60)->get()));
    assertTrue($old->lock('order_1', 1)->get() && $new->lock('order_1')->block(PATIENCE));
    $old->lock('order_1')->forceRelease();
    assertTrue($new->lock('order_1')->get(fn () => true));
}
echo "ok\n";
?>
--EXPECT--
ok
