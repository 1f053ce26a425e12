--TEST--
rsipc_inspect() shows holders and waiters, creates nothing, and is not held up by the stopped
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$isEmpty = fn (string $dsn) => contentsOf($dsn) === [];

onEachBackend('folder', function (string $dsn) use ($isEmpty) {
    assertTrue($isEmpty($dsn));
    assertFalse(file_exists(folderOf($dsn)));
});

onEachBackend('lock', function (string $dsn) use ($isEmpty) {
    $name = "a/\0\xff {job}";
    $holder = spawnHolder($dsn, $name)->stop();
    [$entry] = rsipc_inspect($dsn)['locks'];
    assertSame([$name, [$holder->pid]], [$entry['name'], array_column($entry['holders'], 'pid')]);
    assertTrue($holder->resume()->send()->result());
    assertTrue($isEmpty($dsn));
});

onEachBackend('semaphore', function (string $dsn) use ($isEmpty) {
    $holder = spawnPermitHolder($dsn, 'pool', 3, 2);
    $waiter = spawnPermitWaiter($dsn, 'pool', 3, 2);
    awaitWaiters($dsn, 'pool', 1, 'semaphores');
    assertSame([2], array_column(rsipc_inspect($dsn)['semaphores'][0]['holders'], 'permits'));
    assertSame([], rsipc_inspect($dsn)['locks']);
    $waiter->kill();
    $holder->kill();
    eventually(fn () => $isEmpty($dsn), 'the dead to go');
});
echo "ok\n";
?>
--EXPECT--
ok
