--TEST--
Holds survive other workers being recycled and php-fpm being reloaded
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $fpm = startFpm(['pm.max_children' => 2, 'pm.max_requests' => 1]);
    $cli = spawnHolder($dsn, 'cli job');
    $request = $fpm->request(function () use ($dsn) {
        $lock = new RsLock('web job', backend: $dsn);
        $lock->acquire();
        say('held');
        hear();
        return $lock->release();
    })->expect('held');

    $probe = fn () => [canAcquire($dsn, 'cli job'), canAcquire($dsn, 'web job'), canAcquire($dsn, 'free')];
    $workers = [];
    for ($i = 0; $i < 5; $i++) {
        $other = $fpm->request($probe);
        $workers[$other->pid] = $other->result();
    }
    assertSame(array_fill(0, 5, [false, false, true]), array_values($workers), 'what five new workers saw');
    assertTrue($request->send()->result());

    $fpm->reload();
    assertSame([false, true, true], $fpm->request($probe)->result());
    assertTrue($cli->send()->result());
});

onEachBackend('detached', function (string $dsn) {
    $fpm = startFpm();
    $call = function (string $method) use ($fpm, $dsn) {
        return $fpm->request(fn () => (new RsLock('job', null, true, 'me', $dsn))->$method())->result();
    };
    assertSame([true, true], [$call('tryAcquire'), $call('isHeld')]);
    $fpm->reload();
    assertFalse(canAcquire($dsn, 'job'));
    assertTrue($call('release'));
});
echo "ok\n";
?>
--EXPECT--
ok
