--TEST--
Where requests run in Fibers, the end of one leaves the others their holds
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

gc_disable();
onEachBackend('lock queue', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $take = function (string $name, int $depth = 0) use ($dsn, &$take): RsLock {
        if ($depth > 0) {
            return $take($name, $depth - 1);
        }
        $lock = new RsLock($name, backend: $dsn);
        $lock->acquire();
        return $lock;
    };
    $held = fn (string ...$names) => array_map(fn ($name) => !canAcquire($dsn, $name), $names);
    $request = function (string $name) use ($take, $queue): Fiber {
        $fiber = new Fiber(function () use ($take, $queue, $name) {
            $queue->push($name);
            // Deep enough for the Fiber's stack to have grown.
            $lock = $take($name, 2000);
            $job = $queue->pop();
            Fiber::suspend();
            rsipc_end_request();
            Fiber::suspend();
        });
        $fiber->start();
        return $fiber;
    };

    $server = $take('server');
    [$first, $second] = [$request('first'), $request('second')];
    $first->resume();
    assertSame([true, false, true], $held('server', 'first', 'second'));
    assertCounts($queue, ready: 1, running: 1);

    // A later Fiber gets the memory of one that has ended, but not its holds.
    $helper = new Fiber(fn () => $take('handed on'));
    $helper->start();
    $handedOn = $helper->getReturn();
    unset($helper);
    (new Fiber(fn () => rsipc_end_request()))->start();
    assertSame([true], $held('handed on'));

    (new Fiber(function () use ($take) {
        $cycle = new stdClass();
        [$cycle->self, $cycle->lock] = [$cycle, $take('unreachable')];
    }))->start();
    rsipc_end_request();
    assertSame([false, true, true, false], $held('server', 'second', 'handed on', 'unreachable'));
    assertCounts($queue, ready: 1, running: 1);
});
echo "ok\n";
?>
--EXPECT--
ok
