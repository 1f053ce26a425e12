--TEST--
rsipc_end_request() ends a request's holds and jobs, and nothing that outlasts a request
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

gc_disable();
onEachBackend('lock', function (string $dsn) {
    $cycle = new stdClass();
    [$cycle->self, $cycle->lock] = [$cycle, new RsLock('forgotten', backend: $dsn)];
    $cycle->lock->acquire();
    unset($cycle);
    $kept = new RsLock('kept', backend: $dsn);
    $kept->acquire(shared: true);

    (new RsLock('scoped', backend: $dsn))->synchronized(function () use ($dsn) {
        rsipc_end_request();
        assertFalse(canAcquire($dsn, 'scoped'), 'the lock of a callback that is still running');
    });
    assertSame([true, true, false], [canAcquire($dsn, 'forgotten'), canAcquire($dsn, 'kept'), $kept->isHeld()]);
    assertTrue($kept->tryAcquire(), 'the object in the next request');
});

onEachBackend('semaphore', function (string $dsn) {
    $semaphore = new RsSemaphore('slots', 2, backend: $dsn);
    $semaphore->acquire(2);
    rsipc_end_request();
    assertSame(2, $semaphore->available());
});

onEachBackend('detached', function (string $dsn) {
    $lock = new RsLock('detached', ttl: 600, detached: true, backend: $dsn);
    $lock->acquire();
    rsipc_end_request();
    assertTrue($lock->isHeld());
});

onEachBackend('queue', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->push('work');
    $job = $queue->pop();
    rsipc_end_request();
    assertThrows(RsLockLostException::class, fn () => $job->ack());

    assertSame(1, $queue->consume(function (RsJob $again) {
        rsipc_end_request();
        assertSame(2, $again->attempts());
        $again->ack();
    }, maxJobs: 1));
    assertSame(null, $queue->pop(0));
});
echo "ok\n";
?>
--EXPECT--
ok
