--TEST--
Cache::lock() works unchanged: bound round a callback, and detached otherwise
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Contracts\Cache\LockTimeoutException;
use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Laravel\App;


onEachBackend('detached', function (string $dsn) {
    $app = new App($dsn);
    $owner = spawn(function () use ($app) {
        $app->boot();
        $lock = Cache::lock('order_1', 600);
        assertSame([false, true, false], [$lock->release(), $lock->get(), $lock->get()]);
        return $lock->owner();
    })->result();
    $holder = spawn(function () use ($app) {
        $app->boot();
        Cache::lock('order_2')->get(static function () {
            say('held');
            hear();
        });
    })->expect('held');

    $user = spawn(function () use ($app, $owner) {
        $app->boot();
        $rival = Cache::lock('order_1', 10);
        assertSame([false, false, true], [$rival->get(), $rival->release(), $rival->isLocked()]);
        assertThrows(LockTimeoutException::class, static fn () => $rival->block(0.05), 'order_1');
        assertFalse($rival->isOwnedBy(null));
        $restored = Cache::restoreLock('order_1', $owner);
        assertSame([true, false], [$restored->isOwnedByCurrentProcess(), $rival->isOwnedByCurrentProcess()]);
        assertSame([true, true, false], [$restored->refresh(5), $restored->release(), $restored->release()]);
        assertSame('done', $rival->get(static fn () => 'done'));
        $failing = static fn () => throw new DomainException();
        assertThrows(DomainException::class, static fn () => $rival->block(1, $failing));
        assertTrue($rival->block(0));
        Cache::lock('order_1')->forceRelease();
        assertSame([false, true], [$rival->isLocked(), $rival->isOwnedBy(null)]);

        $long = str_repeat('x', 3000);
        assertTrue(Cache::lock("{$long}a", 1, $long)->get() && Cache::lock("{$long}b")->get());
        assertTrue(Cache::lock("{$long}a")->block(PATIENCE), 'the ttl ends it');
        say('blocking');
        assertSame('woken', Cache::lock('order_2')->block(PATIENCE, static fn () => 'woken'));
        if (method_exists(Cache::getStore(), 'flushLocks')) {
            assertTrue(Cache::getStore()->flushLocks() && Cache::lock("{$long}b")->get());
        }
    })->expect('blocking');
    eventually(fn () => array_filter(array_column(rsipc_inspect(laravelLocks($dsn))['locks'], 'waiters')), 'a waiter');
    $holder->kill();
    $user->result();
});
echo "ok\n";
?>
--EXPECT--
ok
