--TEST--
A worker that dies is replaced and its job delivered again; one whose job throws goes on
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

onEachBackend('queue lookup', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $pool = spawnPool($dsn);

    $first = workerOf($pool, $queue->push(['hang once'], id: 'a'));
    $program = (int) $pool->number();
    killProcess($first);
    $pool->expect("rsipc pool: worker $first died of signal 9 during job a");
    $second = workerOf($pool, 'a');
    assertSame($second, $queue->await('a', PATIENCE));
    awaitDeath($program);

    $once = new RsQueue('jobs', maxAttempts: 1, backend: $dsn);
    assertSame($second, workerOf($pool, $once->push(['throw', "two\nlines\e[2J"], id: 'b')));
    assertContains('job "b" in the queue "jobs" threw "DomainException: two\nlines\u{1b}[2J" at ', $pool->line());
    assertThrows(RsJobFailedException::class, fn () => $queue->await('b', PATIENCE), 'lines');

    assertSame($second, workerOf($pool, $once->push(['exit', 0], id: 'c')));
    $pool->expect("rsipc pool: worker $second exited with status 0 during job c");
    assertThrows(RsJobFailedException::class, fn () => $queue->await('c', PATIENCE));

    $third = workerOf($pool, $queue->push(['pid'], id: 'd'));
    assertSame($third, $queue->await('d', PATIENCE));
    killProcess($third);
    $pool->expect("rsipc pool: worker $third died of signal 9");
    assertSame(workerOf($pool, $queue->push(['pid'], id: 'e')), $queue->await('e', PATIENCE));
});
echo "ok\n";
?>
--EXPECT--
ok
