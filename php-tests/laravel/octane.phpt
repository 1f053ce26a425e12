--TEST--
Under Octane, what a request holds ends with it
--FILE--
<?php

namespace Laravel\Octane\Contracts {
    interface OperationTerminated
    {
    }
}

namespace Laravel\Octane\Events {
    final class RequestTerminated implements \Laravel\Octane\Contracts\OperationTerminated
    {
    }

    final class WorkerErrorOccurred
    {
    }
}

namespace {
    use Illuminate\Support\Facades\Cache;
    use Illuminate\Support\Facades\Queue;
    use Laravel\Octane\Events\RequestTerminated;
    use Laravel\Octane\Events\WorkerErrorOccurred;
    use RsIpc\Tests\Laravel\App;

    require __DIR__ . '/../support/bootstrap.php';

    gc_disable();
    (new App($dsn = shmDsn(), ['cache.stores.rsipc.bound' => ['bound']]))->boot();
    assertTrue(Cache::lock('detached')->get());
    foreach ([new RequestTerminated(), new WorkerErrorOccurred()] as $ending) {
        $cycle = new stdClass();
        [$cycle->self, $cycle->lock] = [$cycle, new RsLock('cycle', backend: $dsn)];
        assertTrue($cycle->lock->tryAcquire() && Cache::lock('bound')->get());
        unset($cycle);
        Queue::pushRaw('{}');
        Queue::pop();

        event($ending);
        assertSame([true, false], [canAcquire($dsn, 'cycle'), Cache::lock('bound')->isLocked()]);
        assertSame([0, 1, true], [Queue::reservedSize(), Queue::clear(), Cache::lock('detached')->isLocked()]);
    }
    echo "ok\n";
}
?>
--EXPECT--
ok
