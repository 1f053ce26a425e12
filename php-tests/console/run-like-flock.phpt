--TEST--
run gives its command the environment and the ignored signals that flock(1) would
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;

$dsn = shmDsn();
$rsipc = rsipcCommand($dsn, 'run', 'job', '--');
$assertLikeFlock = fn (array $under, array $command) => assertSame(
    runCommand([...$under, 'flock', tempPath(), ...$command]),
    runCommand([...$under, ...$rsipc, ...$command]),
);

$needed = array_map(fn (string $name) => "$name=" . getenv($name), ['PATH', 'PHP_INI_SCAN_DIR']);
$assertLikeFlock(['env', '-i', ...$needed, 'a.b=1', 'c d=x=y', 'EMPTY=', '7=seven', "NL=a\nb"], ['env']);
$assertLikeFlock(['env', '-i', ...$needed, 'COLUMNS=33', 'SHELL_VERBOSITY=x'], ['env']);
$assertLikeFlock([], ['cat', '/proc/self/cmdline']);
foreach (['--default-signal', '--ignore-signal=HUP', '--ignore-signal=QUIT,TERM,USR2', '--block-signal=INT'] as $it) {
    $assertLikeFlock(['env', '--default-signal', $it], ['grep', '^Sig[BI]', '/proc/self/status']);
}
$odd = tempFolder() . '/a=b';
symlink('/bin/echo', $odd);
$assertLikeFlock([], [$odd, 'said']);

$script = 'trap "echo USR1" USR1; echo running; read line; read line; exit 3';
$child = (new Child(['nohup', ...$rsipc, 'sh', '-c', $script]))->expect('running');
$child->signal(SIGHUP)->signal(SIGUSR1)->expect('USR1');
assertSame(3, $child->send()->send()->wait());

// On a terminal the command can read it, and still dies with its children when rsipc is killed.
$script = 'read line </dev/tty; (sleep 600 & echo "pids $PPID $!"); exec sleep 600';
$line = implode(' ', array_map(escapeshellarg(...), [...$rsipc, 'sh', '-c', $script])) . ' </dev/null; read line';
$terminal = new Child(['script', '--quiet', '--echo=never', '--command', $line, '/dev/null'], ['SHELL' => '/bin/sh']);
[$supervisor, $orphan] = sscanf($terminal->send()->line(), 'pids %d %d');
killProcess($supervisor);
eventually(fn () => processState($orphan) === null, 'the orphan to die');
echo "ok\n";
?>
--EXPECT--
ok
