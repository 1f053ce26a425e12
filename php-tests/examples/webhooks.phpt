--TEST--
The webhooks example delivers in order, backs off, keeps its rate, and leaves only dead letters
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('group rate-limit', function (string $dsn, string $backend) {
    $command = [PHP_BINARY, __DIR__ . '/../../examples/webhooks/run.php', ...($backend === 'shm' ? [] : [$dsn])];
    $output = runCommand($command);
    preg_match_all('/^ *([\d.]+) s +(\w+) +(\w+) +attempt \d: (\d+)$/m', $output, $attempts, PREG_SET_ORDER);
    $seen = $times = [];
    foreach ($attempts as [, $time, $customer, $type, $status]) {
        $seen[$customer][] = "$type $status";
        $times["$customer $type"][] = (float) $time;
    }
    ksort($seen);
    assertSame([
        'acme' => ['created 204', 'paid 204', 'refunded 204'],
        'globex' => ['created 503', 'created 503', 'created 204', 'paid 204', 'refunded 204'],
        'initech' => ['created 204', 'paid 500', 'paid 500', 'paid 500', 'paid 500', 'refunded 204'],
        'umbrella' => ['created 204', 'paid 204', 'refunded 410'],
    ], $seen, $output);

    foreach ([0.2, 0.4, 0.8] as $retry => $delay) {
        assertBetween($delay - 0.011, INF, $times['initech paid'][$retry + 1] - $times['initech paid'][$retry]);
    }
    $all = array_merge(...array_values($times));
    sort($all);
    array_map(fn (int $turn) => assertBetween($turn / 10 - 0.006, INF, $all[$turn], "turn $turn"), array_keys($all));

    assertContains('10 of 12 events were delivered', $output);
    assertContains('initech-paid: RuntimeException: HTTP 500', $output);
    assertContains('umbrella-refunded: HTTP 410', $output);
    assertSame([[], []], [rsipc_inspect($dsn)['queues'], rsipc_inspect($dsn)['limiters']]);
});
echo "ok\n";
?>
--EXPECT--
ok
