--TEST--
jobs, cancel, forget, pause, resume and unlock work on many at once, and on no more than was meant
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;

onEachBackend('queue list cancel pause', function (string $dsn) {
    $rsipc = fn (int $status, string ...$words) => runCommand(rsipcCommand($dsn, ...$words), status: $status);
    $queue = new RsQueue('mail', backend: $dsn);
    $queue->push(new ArrayObject(["\e[2J"]), id: 'object');
    $running = $queue->pop(0);
    $running->progress(0.5, "half\e");
    $queue->pushMany(array_map(fn (int $number) => ['to' => $number % 2 ? 'ann' : 'bob'], range(1, 50)));
    $queue->push('reminder', 1000, id: '7');

    $list = preg_replace('/ +/', ' ', $rsipc(0, 'jobs', 'mail', '--limit=2'));
    assertContains(':' . getmypid() . ' 50% half\x1b {"__PHP_Incomplete_Class_Name":"ArrayObject"', $list);
    assertContains("due in 16 min \"reminder\"\nMore jobs are ready", $list);
    $jobs = json_decode($rsipc(0, 'jobs', 'mail', '--state= Ready', '--match=bob', '--limit=99', '--json'), true);
    assertSame(array_fill(0, 25, ['to' => 'bob']), array_column($jobs, 'payload'));

    assertContains("Would be cancelled: 25\n{$jobs[0]['id']}\n", $rsipc(0, 'cancel', 'mail', '-mbob', '--dry-run'));
    assertSame("Cancelled: 25\n", $rsipc(0, 'cancel', 'mail', '--match=bob'));
    assertSame("Cancelled: 26\n", $rsipc(0, 'cancel', 'mail', '--all'));
    assertCounts($queue, running: 1, failed: 51);
    assertSame("Requeued: 25\n", $rsipc(0, 'requeue', 'mail', '--match=ann'));
    assertContains("Forgotten: 1\nThere is no job \"object\"", $rsipc(1, 'forget', 'mail', '7', 'object'));
    assertSame("Forgotten: 25\n", $rsipc(0, 'forget', 'mail', '--all'));
    assertCounts($queue, ready: 25, running: 1);

    assertContains('no queue "mial"', $rsipc(1, 'pause', 'mail', 'mial'));
    assertSame([false, 1], [$queue->stats()['paused'], count(rsipc_inspect($dsn)['queues'])]);
    assertSame(["Paused \"mail\".\n", null], [$rsipc(0, 'pause', 'mail'), $queue->pop(0)]);
    assertSame(["Resumed \"mail\".\n", false], [$rsipc(0, 'resume', 'mail'), $queue->stats()['paused']]);
});

onEachBackend('force detached', function (string $dsn) {
    $rsipc = fn (int $status, string ...$words) => runCommand(rsipcCommand($dsn, ...$words), status: $status);
    foreach (['order:1', 'order:2', 'order*', 'my order:3', 'a', 'b'] as $name) {
        (new RsLock($name, detached: true, backend: $dsn))->acquire();
    }
    // Names work as the lists show them too.
    foreach ([['App\\\\Mail\\x0a'], ['--prefix=App\\\\M']] as $words) {
        (new RsLock("App\\Mail\n", detached: true, backend: $dsn))->acquire();
        assertContains("\nApp\\\\Mail\\x0a ", $rsipc(0, 'status', 'App\\\\M'));
        assertContains('Unlocked', $rsipc(0, 'unlock', ...$words));
        assertSame([], rsipc_inspect($dsn, filter: 'App')['locks']);
    }
    $holder = spawnHolder($dsn, 'order:live');
    assertSame("Unlocked: 0\n", $rsipc(0, 'unlock', '--older-than=2h'));
    assertSame("Would be unlocked: 1\norder*\n", $rsipc(0, 'unlock', '--prefix=order*', '--dry-run'));
    assertSame("Unlocked: 2\n", $rsipc(0, 'unlock', '--prefix=order:', '--detached', '--older-than=0'));
    $said = "Unlocked \"a\".\nUnlocked \"b\".\nNobody holds \"order:3\".\nBut \"my order:3\" is held.\n";
    assertSame($said, $rsipc(1, 'unlock', 'a', 'b', 'order:3'));
    assertSame(['my order:3', 'order*', 'order:live'], array_column(rsipc_inspect($dsn)['locks'], 'name'));
    assertSame(["Unlocked: 3\n", false], [$rsipc(0, 'unlock', '--all'), $holder->send()->result()]);
});

$dsn = shmDsn();
$queue = new RsQueue('mail', backend: $dsn);
$queue->push('job');
$mistakes = ['unlock', 'unlock --prefix=', 'unlock a --all', 'unlock --older-than=soon', 'forget mail -srunning'];
foreach ([...$mistakes, 'cancel mail', 'cancel mail --match=', 'jobs mail --state=lost'] as $words) {
    runCommand(rsipcCommand($dsn, ...explode(' ', $words)), status: 2);
}

// A person at a terminal is asked first.
$forget = implode(' ', array_map(escapeshellarg(...), rsipcCommand($dsn, 'forget', 'mail', '--state=ready')));
foreach (['' => 1, 'y' => 0] as $reply => $left) {
    $terminal = (new Child(['script', '--quiet', '--return', '--command', $forget, '/dev/null']))->send($reply);
    assertContains('cannot be undone', $terminal->output());
    assertSame([$left, $left], [$terminal->wait(), $queue->counts()['ready']]);
}
echo "ok\n";
?>
--EXPECT--
ok
