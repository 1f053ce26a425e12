--TEST--
A forked child neither frees nor shares its parent's lock or permits, unless it asks to release
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Symfony\LockStore;
use RsIpc\Symfony\SemaphoreStore;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Semaphore\SemaphoreFactory;


loadLibraries('Symfony/Component/Lock', 'Symfony/Component/Semaphore');

function inChild(Closure $body): void
{
    if (pcntl_fork() === 0) {
        $body();
        exit(0);
    }
    pcntl_wait($status);
    assertSame(0, $status, "the child's status");
}

onEachBackend('semaphore ttl detached', function (string $dsn) {
    foreach ([true, false] as $detached) {
        $lock = (new LockFactory(new LockStore($dsn, $detached)))->createLock('pdf');
        $semaphore = (new SemaphoreFactory(new SemaphoreStore($dsn, $detached)))->createSemaphore('api', 1);
        foreach ([$lock, $semaphore] as $hold) {
            assertTrue($hold->acquire());
            inChild(fn () => null);
            inChild(fn () => $hold->isAcquired());
            assertTrue($hold->isAcquired(), 'after a child has left');
            inChild(fn () => assertFalse($hold->acquire(), 'a second holder'));
            inChild(fn () => $hold->release());
            assertSame(!$detached, $hold->isAcquired(), 'after a hand-over');
            $hold->release();
            inChild(fn () => assertTrue($hold->acquire()));
            assertTrue($hold->acquire(), "the child's own hold ended with it");
            $hold->release();
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
