--TEST--
The Semaphore store works through SemaphoreFactory
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Symfony\SemaphoreStore;
use Symfony\Component\Semaphore\Exception\SemaphoreExpiredException;
use Symfony\Component\Semaphore\Key;
use Symfony\Component\Semaphore\SemaphoreFactory;


loadLibraries('Symfony/Component/Semaphore');

onEachBackend('semaphore ttl detached', function (string $dsn) {
    $factory = new SemaphoreFactory(new SemaphoreStore($dsn));
    [$heavy, $light, $third] = array_map(fn (int $weight) => $factory->createSemaphore('api', 3, $weight), [2, 1, 1]);
    assertSame([true, true, true, false], [$heavy->acquire(), $heavy->acquire(), $light->acquire(), $third->acquire()]);
    $light->refresh(0.001);
    usleep(20_000);
    assertSame([true, false], [$light->isAcquired(), $third->acquire()], 'it outlasts a ttl');
    $light->release();
    assertThrows(SemaphoreExpiredException::class, $light->refresh(...));

    $expiring = (new SemaphoreFactory(new SemaphoreStore($dsn, detached: true)))->createSemaphore('api', 3);
    assertTrue($expiring->acquire());
    $expiring->refresh(0.05);
    eventually($third->acquire(...), 'the expiry');
    assertThrows(SemaphoreExpiredException::class, $expiring->refresh(...));
    assertSame([false, true], [$expiring->isAcquired(), $third->isAcquired()]);
    unset($heavy, $third);

    $holder = spawn(function () use ($dsn) {
        loadLibraries('Symfony/Component/Semaphore');
        $semaphore = (new SemaphoreFactory(new SemaphoreStore($dsn)))->createSemaphore('api', 3, 3);
        say((int) $semaphore->acquire());
        hear();
    })->expect('1');
    assertFalse($light->acquire());
    $holder->kill();
    eventually($light->acquire(...), 'the permits to return');
    $light->release();

    $message = spawn(function () use ($dsn) {
        loadLibraries('Symfony/Component/Semaphore');
        (new SemaphoreStore($dsn, detached: true))->save($key = new Key('api', 3, 3), 600);
        return serialize($key);
    })->result();
    assertFalse($light->acquire());
    $detached = new SemaphoreFactory(new SemaphoreStore($dsn, detached: true));
    $detached->createSemaphoreFromKey(unserialize($message))->release();
    assertTrue($light->acquire());

    foreach ([$factory, $detached] as $either) {
        $endless = $either->createSemaphore('endless', 1, ttlInSecond: 0);
        assertSame([true, true], [$endless->acquire(), $endless->acquire()]);
        assertSame([true, false], [$endless->isAcquired(), $endless->isExpired()], 'with a ttl of 0');
        $endless->refresh(60);
        assertBetween(1, 60, $endless->getRemainingLifetime());
        $endless->release();
    }
});

$semaphore = (new SemaphoreFactory(new SemaphoreStore(sysvDsn())))->createSemaphore('api', 1);
assertSame([true, true], [$semaphore->acquire(), $semaphore->isAcquired()]);
$semaphore->release();
echo "ok\n";
?>
--EXPECT--
ok
