--TEST--
A worker carries nothing from one request to the next
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $fpm = startFpm();
    $worker = $fpm->request(fn () => null)->pid;
    $usage = function (int $requests) use ($fpm, $dsn, $worker) {
        $fpm->repeat($requests, function () use ($dsn) {
            for ($i = 0; $i < 50; $i++) {
                $GLOBALS['held'][$i] = new RsLock(uniqueName(), backend: $dsn);
                $GLOBALS['held'][$i]->acquire();
            }
        });
        // Measured from inside a request, when the one before has wholly ended.
        return $fpm->request(fn () => [openDescriptors($worker), privateMemory($worker)])->result();
    };
    $fpm->request(fn () => awaitRenewals($dsn))->result();
    [$descriptors, $memory] = $usage(30);
    [$descriptorsAfter, $memoryAfter] = $usage(200);
    assertSame($descriptors, $descriptorsAfter, 'open descriptors');
    assertBetween(-INF, 200_000, $memoryAfter - $memory, 'growth over 10,000 holds');

    // A fatal error in the middle of a wait leaves no waiter behind to take the lock or bar others.
    $holder = spawnHolder($dsn, 'job');
    $request = $fpm->request(function () use ($dsn) {
        $lock = new RsLock('job', backend: $dsn);
        $lock->isLocked();
        set_time_limit(600);
        say('waiting');
        $lock->acquire();
    })->expect('waiting');
    // The signal that max_execution_time's timer sends.
    assertContains('Maximum execution time', $request->awaitSleep()->signal(SIGPROF)->output());
    assertTrue($holder->send()->result());
    assertTrue($fpm->request(fn () => canAcquire($dsn, 'job'))->result());

    // A lock that is taken after the destructors have run is freed too.
    $fpm->request(function () use ($dsn) {
        ob_start(function (string $output) use ($dsn) {
            $GLOBALS['late'] = new RsLock('job', backend: $dsn);
            return $output . ($GLOBALS['late']->tryAcquire() ? "held\n" : "busy\n");
        });
        exit();
    })->expect('held');
    assertSame([true, $worker], $fpm->request(fn () => [canAcquire($dsn, 'job'), getmypid()])->result());
});
echo "ok\n";
?>
--EXPECT--
ok
