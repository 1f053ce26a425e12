--TEST--
unlock, destroy, failed and requeue change what they name, and create nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('force table atomic queue', function (string $dsn) {
    $rsipc = fn (int $status, string ...$words) => runCommand(rsipcCommand($dsn, ...$words), status: $status);
    $holder = spawnHolder($dsn, "-job\e");
    assertSame("Unlocked \"-job\\x1b\".\n", $rsipc(0, 'unlock', '--', "-job\e"));
    assertFalse($holder->send()->result());
    assertSame("{\"name\":\"job\",\"unlocked\":false}\n", $rsipc(1, 'unlock', 'job', '--json'));

    $queue = new RsQueue('mail', size: 1 << 20, backend: $dsn);
    $loop = ['nan' => NAN, 'object' => new ArrayObject()];
    $loop['self'] = &$loop;
    foreach ([1 => ['to' => 'ann'], 'loop' => $loop] + array_fill(100, 45, 'x') as $id => $payload) {
        $queue->push($payload, id: "$id");
        $queue->pop(0)->fail("no route\n" . str_repeat('é', 200));
    }
    assertContains('1     no route\x0aéé', $rsipc(0, 'failed', 'mail'));
    [$first, $second] = json_decode($rsipc(0, 'failed', 'mail', '--json', '--limit=2'), true);
    assertSame(['1', ['to' => 'ann'], 'loop'], [$first['id'], $first['payload'], $second['id']]);
    assertSame("Requeued: 1\nNo failed job is \"2\".\n", $rsipc(1, 'requeue', 'mail', '1', '2'));
    assertContains('--all', $rsipc(2, 'requeue', 'mail'));
    assertSame("Requeued: 46\n", $rsipc(0, 'requeue', 'mail', '--all'));
    assertSame([47, 0], [$queue->counts()['ready'], $queue->counts()['failed']]);

    $long = str_repeat('n', 1000);
    (new RsSharedTable($long, 1 << 16, backend: $dsn))->set('a', 1);
    (new RsAtomic('mail', backend: $dsn))->set(5);
    assertContains('no table "mail"', $rsipc(1, 'destroy', 'table', 'mail'));
    assertContains('table, queue, atomic or limiter', $rsipc(2, 'destroy', 'lock', 'mail'));
    $rsipc(0, 'destroy', ' Queue', 'mail');
    $rsipc(0, 'destroy', 'table', $long);
    assertSame(['atomics'], array_keys(contentsOf($dsn)));
    $rsipc(0, 'destroy', 'atomic', 'mail');
    assertSame([], rsipc_inspect($dsn)['atomics']);
});

$dsn = shmDsn();
runCommand(rsipcCommand($dsn, 'unlock', 'job'), status: 1);
runCommand(rsipcCommand($dsn, 'failed', 'mail'), status: 1);
assertFalse(file_exists(folderOf($dsn)));
echo "ok\n";
?>
--EXPECT--
ok
