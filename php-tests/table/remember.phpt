--TEST--
remember() computes once for all callers, and another takes over from one that dies
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $caller = fn (string $key, bool $hangs)
        => spawn(function () use ($dsn, $key, $hangs) {
            $table = new RsSharedTable('t', backend: $dsn);
            return $table->remember($key, function () use ($table, $key, $hangs) {
                $table->increment("runs:$key");
                if ($hangs) {
                    say('computing');
                    hear();
                }
                return getmypid();
            });
        });
    $awaitWaiters = fn (int $count)
        => eventually(fn () => array_sum(array_column(rsipc_inspect($dsn)['locks'], 'waiters')) === $count);

    $first = $caller('report', true)->expect('computing');
    $others = array_map(fn () => $caller('report', false), range(1, 5));
    $awaitWaiters(5);
    assertThrows(RsTimeoutException::class, fn () => $table->remember('report', fn () => 0, timeout: 0.05), 'report');
    assertSame('free', $table->remember('another key', fn () => 'free', timeout: 0));
    foreach ([$first->send(), ...$others] as $process) {
        assertSame($first->pid, $process->result());
    }
    assertSame(1, $table->get('runs:report'));

    $doomed = $caller('page', true)->expect('computing');
    $heir = $caller('page', false);
    $awaitWaiters(1);
    $doomed->kill();
    assertSame([$heir->pid, $heir->pid, 2], [$heir->result(), $table->get('page'), $table->get('runs:page')]);

    assertThrows(LogicException::class, fn () => $table->remember('k', fn () => throw new LogicException()));
    assertSame([null, null], [$table->remember('k', fn () => null, timeout: 0), $table->remember('k', fn () => 1)]);
    assertSame(2, $table->remember('outer', fn () => 1 + $table->remember('inner', fn () => 1)));
    $again = fn () => $table->remember('loop', fn () => 1);
    assertThrows(RsDeadlockException::class, fn () => $table->remember('loop', $again), 'loop');
});
echo "ok\n";
?>
--EXPECT--
ok
