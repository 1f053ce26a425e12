--TEST--
run holds a lock for as long as its command lives, and passes on signals and the exit status
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;

$start = fn (string $dsn, string $script, string ...$options)
    => new Child(rsipcCommand($dsn, 'run', 'job', ...[...$options, '--', 'sh', '-c', $script]));

onEachBackend('lock', function (string $dsn) use ($start) {
    $first = $start($dsn, 'echo running; read status; exit $status')->expect('running');
    assertContains("process $first->pid", runCommand(rsipcCommand($dsn, 'run', 'job', 'true'), status: 75));
    $second = $start($dsn, 'echo second', '--wait=60');
    assertSame('', runCommand(rsipcCommand($dsn, 'run', 'job', '--busy-status=0', 'false')));
    assertSame(3, $first->send('3')->wait());
    assertSame(["second\n", 0], [$second->output(), $second->wait()]);
    assertTrue(canAcquire($dsn, 'job'));
});

$dsn = shmDsn();
$words = ['$(id)', '--help', 'a  b', ''];
assertSame('$(id)|--help|a  b||', runCommand(rsipcCommand($dsn, 'run', 'job', '--', 'printf', '%s|', ...$words)));
assertContains('no-such-program', runCommand(rsipcCommand($dsn, 'run', 'job', 'no-such-program'), status: 127));
assertSame("y\n", $start($dsn, 'yes | head -1')->output(), 'SIGPIPE is not ignored');

$trapping = $start($dsn, 'trap "echo handled" USR1; echo running; while :; do read line; done')->expect('running');
$trapping->signal(SIGUSR1)->expect('handled');
assertFalse(canAcquire($dsn, 'job'));
assertSame(128 + SIGTERM, $trapping->signal(SIGTERM)->wait());

// Killed outright, it takes along the command and what that started.
$killed = $start($dsn, 'sleep 600 & echo $!; wait');
$grandchild = (int) $killed->number();
$killed->kill();
eventually(fn () => processState($grandchild) === null, 'the command to die');

$robbed = $start($dsn, 'trap "exit 0" TERM; echo running; read line')->expect('running');
assertTrue((new RsLock('job', backend: $dsn))->forceRelease());
assertContains('was lost', $robbed->output());
assertSame(70, $robbed->wait());
echo "ok\n";
?>
--EXPECT--
ok
