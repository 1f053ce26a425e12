--TEST--
run stops its command and all that it started before a lease can end
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;

$server = RedisServer::start();
[$relay, $address] = startRelayTo($server);
$start = fn (string $dsn, string $name, string $script)
    => new Child(rsipcCommand($dsn, 'run', $name, '--', 'sh', '-c', $script));
$far = "redis://$address" . redisOptions(['lease' => 5, 'timeout' => 2]);

// The command, a child, a child in another session, and an orphan in another session. None heeds SIGTERM.
$family = 'trap "" TERM; sleep 600 & a=$!; setsid sleep 600 & b=$!; c=$(setsid sleep 600 >/dev/null & echo $!);'
    . ' echo $$ $a $b $c; wait';
$runs = [
    'cut off' => $start($far, 'cut off', $family),
    'stopped' => $start($server->dsn(['lease' => 5]), 'stopped', $family),
];
$pids = array_map(fn (Child $run) => array_map(intval(...), explode(' ', $run->line())), $runs);
$polite = $start($far, 'polite', 'trap "echo TERM; exit 0" TERM; echo running; read line')->expect('running');
$relay->stop();
$runs['stopped']->stop();
while ($pids !== []) {
    $name = eventually(fn () => current(array_filter(array_keys($pids), fn ($it) => canAcquire($server->dsn(), $it))));
    assertSame([], array_filter($pids[$name], processState(...)), "what runs beside the next holder of '$name'");
    unset($pids[$name]);
}
$relay->resume();
$runs['stopped']->resume();
foreach ([[$runs['cut off'], 137], [$runs['stopped'], 137], [$polite->expect('TERM'), 70]] as [$run, $status]) {
    assertContains('was not renewed in time', $run->line());
    assertSame($status, $run->wait());
}

// However long the lease, a forced release is noticed soon.
$robbed = $start($server->dsn(['lease' => 1000]), 'job', 'trap "exit 0" TERM; echo running; read line');
$robbed->expect('running');
$lock = new RsLock('job', backend: $server->dsn(['lease' => 1000]));
assertTrue($lock->forceRelease());
assertContains('was lost', $robbed->output());

assertSame(null, $lock->leaseLeft());
$lock->acquire();
$server->process->stop();
assertBetween(1000 - PATIENCE, 1000, $lock->leaseLeft());
$server->process->resume();
$lock->release();
echo "ok\n";
?>
--EXPECT--
ok
