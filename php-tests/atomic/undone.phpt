--TEST--
wait() sees a change that was undone before it could look
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('atomic', function (string $dsn) {
    $atomic = new RsAtomic('n', backend: $dsn);
    foreach ([1, -1] as $amount) {
        $waiter = spawn(function () use ($dsn) {
            $atomic = new RsAtomic('n', backend: $dsn);
            // A handler runs only once the wait watches for changes.
            pcntl_async_signals(true);
            pcntl_signal(SIGUSR1, fn () => [say('paused'), hear()]);
            say('waiting');
            return $atomic->wait(0, 60);
        });
        $waiter->expect('waiting')->awaitSleep()->signal(SIGUSR1)->expect('paused');
        assertSame([$amount, 0], [$atomic->add($amount), $atomic->sub($amount)]);
        assertTrue($waiter->send()->result());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
