--TEST--
status, top and metrics show everything, and hostile names stay text
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock semaphore table atomic queue', function (string $dsn) {
    $rsipc = fn (string ...$words) => runCommand(rsipcCommand($dsn, ...$words));
    $empty = $rsipc('status');
    assertTrue(str_starts_with($empty, 'Namespace   ' . rsipc_namespace($dsn)['dsn'] . "\n"), $empty);
    assertTrue(str_ends_with($empty, "\n\nNothing is held or stored.\n"), $empty);

    $name = "<info>\e[2J\"a\"\\\n\u{202e}é";
    $holder = spawnHolder($dsn, $name);
    $waiter = spawnWaiter($dsn, $name);
    awaitWaiters($dsn, $name, 1);
    spawnPermitHolder($dsn, "pool\xff", 3, 2);
    (new RsAtomic('hits', PHP_INT_MAX, backend: $dsn))->get();
    (new RsSharedTable('cache', backend: $dsn))->setMany(['a' => 1, 'b' => 2]);
    $queue = new RsQueue('mail', backend: $dsn);
    array_map(fn (int $delay) => $queue->push('job', $delay), [0, 0, 1000]);

    $status = preg_replace('/ +/', ' ', $rsipc('status', '--ansi'));
    $shown = '<info>\x1b[2J"a"\\\\\x0a\xe2\x80\xaeé';
    $rows = ["$shown 1 exclusive $holder->pid ", 'pool\xff 0 2 permits', 'hits ' . PHP_INT_MAX, 'cache 2', 'mail 2 1'];
    array_push($rows, "$shown $waiter->pid ", 'Jobs 2 ready, 1 delayed', 'Locks 1 in use, 1 waiting');
    array_map(fn (string $row) => assertContains("\n$row", $status), $rows);

    $json = json_decode($rsipc('status', '--json'), true);
    assertSame([$name, $holder->pid], [$json['locks'][0]['name'], $json['locks'][0]['holders'][0]['pid']]);
    assertSame(['pool\xff', PHP_INT_MAX], [$json['semaphores'][0]['name'], $json['atomics'][0]['value']]);

    $metrics = $rsipc('metrics');
    assertContains('rsipc_lock_waiters{name="' . addcslashes($shown, '\\"') . "\"} 1\n", $metrics);
    assertContains("rsipc_queue_jobs{name=\"mail\",state=\"delayed\"} 1\n", $metrics);
    assertContains("rsipc_table_entries{name=\"cache\"} 2\n", $metrics);
    assertContains("rsipc_queue_pushed_total{name=\"mail\"} 3\n", $metrics);
    assertContains("rsipc_queue_workers{name=\"mail\"} 0\n", $metrics);
    assertContains("rsipc_waiters{kind=\"lock\"} 1\n", $metrics);
    $sample = '/^rsipc_\w+(\{(\w+="([^"\\\\\n]|\\\\["\\\\])*",?)+\})? [\d.E+-]+$/u';
    assertSame([], preg_grep($sample, preg_grep('/^[^#]/', explode("\n", $metrics)), PREG_GREP_INVERT));

    $top = new RsIpc\Tests\Child(rsipcCommand($dsn, 'top', '--json', '--interval=0.01'));
    assertSame(2, json_decode($top->line())->queues[0]->ready);
    $queue->push('job');
    eventually(fn () => json_decode($top->line())->queues[0]->ready === 3, 'top to show the new job');
    $screen = runCommand(rsipcCommand($dsn, 'top', '--ansi', '--count=1'), env: ['LINES' => '7']);
    assertSame([6, 4], [substr_count($screen, "\n"), substr_count($screen, "\e")], 'lines and escapes');
});

// A busy site's status fits a screen, and JSON still has everything.
$dsn = shmDsn();
foreach (range(1, 300) as $number) {
    (new RsLock("order:$number", detached: true, owner: 'me', backend: $dsn))->acquire();
    new RsAtomic("counter:$number", backend: $dsn);
}
$table = new RsSharedTable('cache', backend: $dsn);
$table->set('a', 1);
array_map($table->get(...), ['a', 'a', 'a', 'b']);
unset($table);
$status = runCommand(rsipcCommand($dsn, 'status'));
assertBetween(20, 40, substr_count($status, "\n"));
assertContains('300 in use, 0 waiting, 300 detached, 300 of those without a ttl', $status);
assertSame(2, substr_count($status, '... and 290 more'));
$filtered = runCommand(rsipcCommand($dsn, 'status', 'order:30'));
assertSame([2, 0], [substr_count($filtered, "\norder:30"), substr_count($filtered, 'counter')]);
assertSame(300, substr_count(runCommand(rsipcCommand($dsn, 'status', '--all')), "\norder:"));
assertSame(300, count(json_decode(runCommand(rsipcCommand($dsn, 'status', '--json')))->locks));
$metrics = runCommand(rsipcCommand($dsn, 'metrics', '--limit=2'));
assertSame(2, substr_count($metrics, "\nrsipc_lock_holders{"));
assertContains("rsipc_holds{kind=\"lock\"} 300\n", $metrics);
assertContains("rsipc_table_hit_ratio{name=\"cache\"} 0.75\n", $metrics);
assertContains("\nrsipc_up 0\n", runCommand(rsipcCommand('redis+unix://' . tempPath(), 'metrics'), status: 1));

// The manual and its alert rules name no series that does not exist, and leave none out.
$manual = file_get_contents(__DIR__ . '/../../docs/operations.md');
preg_match_all('/\brsipc_(?!inspect|namespace|remove)\w+/', $manual, $documented);
preg_match_all('/^# TYPE (\w+)/m', $metrics, $printed);
assertSame([[], []], [array_diff($documented[0], $printed[1]), array_diff($printed[1], $documented[0])]);

$dsn = shmDsn();
// In microseconds, this interval is just past 32 bits.
$top = new RsIpc\Tests\Child(rsipcCommand($dsn, 'top', '--json', '--interval=4294.9673', '--count=2'));
$top->line();
runCommand(rsipcCommand($dsn, 'top', '--interval=0.1', '--count=3'));
assertSame(['', 128 + SIGTERM], [$top->signal(SIGTERM)->output(), $top->wait()], 'no early second look');

assertContains('--interval', runCommand(rsipcCommand($dsn, 'top', '--help')));
assertContains('--count takes', runCommand(rsipcCommand($dsn, 'top', '--count=many'), status: 2));
$refusal = runCommand(rsipcCommand('nosuch://me:hunter2@host', 'status', '--json'), status: 2);
assertContains('The backend is not a valid DSN', json_decode($refusal)->error);
assertFalse(str_contains($refusal, 'hunter2'));

[$php, $script] = rsipcCommand($dsn);
spawnHolder($dsn, 'job');
assertContains('job', runCommand([$php, $script, 'status'], env: ['RSIPC_BACKEND' => " $dsn "]));
$without = runCommand([$php, $script, 'status'], env: withoutExtension(), status: 1);
assertContains('needs the rsipc extension', $without);
echo "ok\n";
?>
--EXPECT--
ok
