--TEST--
A higher priority goes first, and equal ones keep their order
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue all-priorities order', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->push('urgent, but not yet', delay: 3600, priority: 100);
    foreach ([['c', 0], ['e', -100], ['a', 99], ['d', 0], ['b', 99], ['f', -100]] as [$payload, $priority]) {
        $queue->push($payload, priority: $priority);
    }
    assertCounts($queue, ready: 6, delayed: 1);

    // A retry goes behind its equals, and a job whose worker let go before them.
    $queue->pop(0)->retry();
    assertSame('b', $queue->pop(0)->payload());
    assertSame(['b', 'a', 'c', 'd', 'e', 'f'], drain($queue));

    $start = now();
    $queue->push('soon', delay: 0.05, priority: -5);
    assertSame('soon', $queue->pop(PATIENCE)->payload());
    assertBetween(0.05, INF, now() - $start);
});
echo "ok\n";
?>
--EXPECT--
ok
