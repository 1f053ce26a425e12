--TEST--
Under php-fpm a lock is free after request_terminate_timeout and after SIGKILL
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $hold = function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        say('held');
        hear();
    };

    $fpm = startFpm();
    $request = $fpm->request($hold)->expect('held');
    $waiter = spawnWaiter($dsn, 'job');
    $request->kill();
    assertTrue($waiter->expect('held')->send()->result());

    // On a loaded machine the limit can strike before the request has got as far as the lock.
    $strict = startFpm(['request_terminate_timeout' => 1]);
    eventually(function () use ($strict, $hold) {
        try {
            return $strict->request($hold)->expect('held');
        } catch (AssertionError) {
            return false;
        }
    }, 'a request to hold the lock');
    assertTrue(spawnHolder($dsn, 'job')->send()->result());
    assertContains('execution timed out', $strict->log());
});
echo "ok\n";
?>
--EXPECT--
ok
