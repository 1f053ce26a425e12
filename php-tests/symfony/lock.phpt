--TEST--
The Lock store works through LockFactory: blocking, shared, expiring, bound and detached
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Symfony\LockStore;
use Symfony\Component\Lock\Exception\LockAcquiringException;
use Symfony\Component\Lock\Exception\LockConflictedException;
use Symfony\Component\Lock\Exception\LockExpiredException;
use Symfony\Component\Lock\Exception\UnserializableKeyException;
use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\LockFactory;


loadLibraries('Symfony/Component/Lock');

onEachBackend('convert ttl detached', function (string $dsn) {
    $factory = new LockFactory(new LockStore($dsn));
    [$one, $other] = [$factory->createLock('pdf'), $factory->createLock('pdf')];
    assertSame([true, true], [$one->acquire(), $one->acquire()]);
    assertSame([false, false], [$other->acquire(), $other->acquireRead()]);
    assertSame([null, null], [rsipc_inspect($dsn)['locks'][0]['holders'][0]['ttl'], $one->getRemainingLifetime()]);
    assertSame([true, true, false], [$one->acquireRead(), $other->acquireRead(), $one->acquire()], 'demoted');
    $other->release();
    assertSame([true, false, true], [$one->acquire(), $other->acquireRead(), $one->isAcquired()], 'promoted');

    $one->refresh(0.001);
    usleep(20_000);
    assertSame([true, false, false], [$one->isAcquired(), $one->isExpired(), $other->acquire()], 'it outlasts a ttl');
    $one->release();
    assertThrows(LockConflictedException::class, fn () => $one->refresh());

    $expiring = (new LockFactory(new LockStore($dsn, detached: true)))->createLock('pdf');
    assertTrue($expiring->acquire());
    assertBetween(200, 300, rsipc_inspect($dsn)['locks'][0]['holders'][0]['ttl']);
    $start = now();
    $expiring->refresh(0.5);
    assertTrue($other->acquire(true) && now() >= $start + 0.5);
    assertThrows(LockConflictedException::class, fn () => $expiring->refresh());
    $expiring->release();
    assertTrue($other->isAcquired());
    unset($other);

    $holder = spawn(function () use ($dsn) {
        loadLibraries('Symfony/Component/Lock');
        $lock = (new LockFactory(new LockStore($dsn)))->createLock('pdf', null);
        $lock->acquire();
        // The child's destructor calls the store.
        pcntl_fork() === 0 ? exit(0) : pcntl_wait($status);
        say('held');
        hear();
    })->expect('held');
    assertFalse($one->acquireRead());
    $holder->kill();
    assertTrue($one->acquireRead(true));
    $one->release();

    $key = new Key('video');
    $lock = $factory->createLockFromKey($key, autoRelease: false);
    assertTrue($lock->acquire());
    assertThrows(UnserializableKeyException::class, fn () => serialize($key));
    $lock->release();

    $message = spawn(function () use ($dsn) {
        loadLibraries('Symfony/Component/Lock');
        $key = new Key('video');
        (new LockFactory(new LockStore($dsn, detached: true)))->createLockFromKey($key, 600, false)->acquire();
        return serialize($key);
    })->result();
    assertFalse($lock->acquire());
    $handed = (new LockFactory(new LockStore($dsn, detached: true)))->createLockFromKey(unserialize($message), 600);
    assertTrue($handed->isAcquired());
    $handed->release();
    assertTrue(canAcquire($dsn, 'video'));

    foreach ([new LockStore($dsn), new LockStore($dsn, detached: true)] as $store) {
        foreach (['save', 'saveRead', 'waitAndSave', 'waitAndSaveRead'] as $save) {
            $key = new Key('late');
            $key->reduceLifetime(0);
            assertThrows(LockExpiredException::class, fn () => $store->$save($key));
            assertSame([false, true], [$store->exists($key), canAcquire($dsn, 'late')], "after $save()");
        }
    }
});

$unreachable = (new LockFactory(new LockStore('redis+unix://' . tempPath())))->createLock('pdf');
assertThrows(LockAcquiringException::class, $unreachable->acquire(...));

$lock = (new LockFactory(new LockStore(flockDsn())))->createLock('pdf');
assertSame([true, true], [$lock->acquire(), $lock->isAcquired()]);
echo "ok\n";
?>
--EXPECT--
ok
