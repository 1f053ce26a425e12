--TEST--
Permits return when a request ends, and a throwing signal handler ends a wait
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('semaphore', function (string $dsn) {
    $semaphore = new RsSemaphore('pool', 2, backend: $dsn);
    $fpm = startFpm();
    $request = $fpm->request(function () use ($dsn) {
        $semaphore = new RsSemaphore('pool', 2, backend: $dsn);
        $semaphore->acquire(permits: 2);
        say('held');
        hear();
        ini_set('memory_limit', '4M');
        return str_repeat('x', 1 << 24);
    })->expect('held');

    $waiter = spawn(function () use ($dsn) {
        $semaphore = new RsSemaphore('pool', 2, backend: $dsn);
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => throw new DomainException('stop'), true);
        assertThrows(DomainException::class, static function () use ($semaphore) {
            $semaphore->available();
            say('waiting');
            $semaphore->acquire();
        });
        return $semaphore->isHeld();
    });
    assertFalse($waiter->expect('waiting')->awaitSleep()->signal(SIGTERM)->result());

    $request->send();
    assertTrue($semaphore->tryAcquire(PATIENCE, 2));
    assertTrue(processState($request->pid) !== null, 'the worker lives on');
});
echo "ok\n";
?>
--EXPECT--
ok
