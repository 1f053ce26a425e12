--TEST--
RsRateLimiter's answers, arguments and names, and what an operator sees of it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('rate-limit', function (string $dsn) {
    $open = fn (...$arguments) => new RsRateLimiter('it', ...$arguments, backend: $dsn);
    $limiter = $open(3, 3000);
    $idle = ['allowed' => true, 'remaining' => 3, 'retryAfter' => 0.0, 'resetAfter' => 0.0];
    assertSame($idle, $limiter->attempt(cost: 0));
    assertSame([], rsipc_inspect($dsn)['limiters']);
    assertSame(array_replace($idle, ['remaining' => 1, 'resetAfter' => 2000.0]), $limiter->attempt(cost: 2));
    $refusal = (clone $limiter)->attempt(cost: 2);
    assertSame([false, 1], [$refusal['allowed'], $refusal['remaining']]);
    assertBetween(900, 1000, $refusal['retryAfter']);
    $limiter->acquire(timeout: 0);
    assertFalse($limiter->attempt(cost: 0)['allowed']);
    assertThrows(RsTimeoutException::class, fn () => $limiter->acquire(timeout: 600), '"it"', 'Nothing was taken');
    assertBetween(2900, 3000, $limiter->attempt()['resetAfter']);

    $mistakes = [
        ['limit', fn () => $open(0, 1)],
        ['limit', fn () => $open(PHP_INT_MAX, 1)],
        ['burst', fn () => $open(1, 1, 0)],
        ['burst', fn () => $open(1, 1, PHP_INT_MAX)],
        ...array_map(fn (float $per) => ['per', fn () => $open(1, $per)], [0, -1, NAN, INF]),
        ...array_map(fn (int $cost) => ['cost', fn () => $limiter->attempt('', $cost)], [-1, 4, PHP_INT_MAX]),
        ['cost', fn () => $limiter->acquire(cost: 4)],
        ['timeout', fn () => $limiter->acquire(timeout: -1)],
        ['name', fn () => new RsRateLimiter('', 1, 1, backend: $dsn)],
    ];
    array_map(fn (array $it) => assertThrows(ValueError::class, $it[1], "(\$$it[0])"), $mistakes);
    assertTrue($open(1, 99 * 365 * 86_400)->attempt('lifetime')['allowed']);
    assertFalse($open(1, 99 * 365 * 86_400)->attempt('lifetime')['allowed']);

    // Neither a table of its name, nor a name that continues its own, shares anything with it.
    ($table = new RsSharedTable('it', backend: $dsn))->set('', 'kept');
    assertTrue((new RsRateLimiter('it:', 1, 1000, backend: $dsn))->attempt()['allowed']);
    assertSame(['it' => 2, 'it:' => 1], array_column(rsipc_inspect($dsn)['limiters'], 'keys', 'name'));
    $rsipc = fn (string ...$words) => preg_replace('/ +/', ' ', runCommand(rsipcCommand($dsn, ...$words)));
    assertContains("LIMITER KEYS SIZE\nit 2", $rsipc('status'));
    assertContains("rsipc_limiter_keys{name=\"it\"} 2\n", $rsipc('metrics'));
    assertContains('Destroyed the limiter "it"', $rsipc('destroy', 'limiter', 'it'));
    assertContains('There is no limiter', runCommand(rsipcCommand($dsn, 'destroy', 'limiter', 'it'), status: 1));
    assertSame([$idle, 'kept'], [$limiter->attempt(cost: 0), $table->get('')]);
    assertSame(['it:'], array_column(rsipc_inspect($dsn)['limiters'], 'name'));
});

$elsewhere = fn () => new RsRateLimiter('it', 1, 1, backend: flockDsn());
assertThrows(RsUnsupportedException::class, $elsewhere, 'no rate limiters', 'shm://');
echo "ok\n";
?>
--EXPECT--
ok
