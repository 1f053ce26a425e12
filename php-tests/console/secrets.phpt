--TEST--
Neither the command nor a pool shows a DSN's password
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;

$assertHidden = fn (string $text) => assertFalse(str_contains($text, 'hunter2'), "a password in: $text");
$server = RedisServer::start('requirepass hunter2');
$dsn = "redis://:hunter2@{$server->address()}" . redisOptions();
[$php, $rsipc] = rsipcCommand($dsn);

$ways = [[$rsipc, "--backend=$dsn"], [$rsipc, '-b', $dsn], ['-d', "rsipc.backend=\"$dsn\"", $rsipc]];
foreach ($ways as $way) {
    $script = 'cat /proc/$PPID/cmdline; env';
    $shown = runCommand([$php, ...$way, 'run', 'job', '--', 'sh', '-c', $script], env: ['KEPT' => 'yes']);
    assertContains('run job', strtr($shown, "\0", ' '));
    assertContains('KEPT=yes', $shown);
    $assertHidden($shown);
}
$top = new Child(rsipcCommand($dsn, 'top', '--json'));
$top->line();
$assertHidden(file_get_contents("/proc/$top->pid/cmdline"));

$sentinel = 'redis+sentinel://h/m?sentinel_password=hunter2';
foreach ([['failed', 'a', $dsn], [$dsn], ['metrics', '-vvv', $sentinel]] as $words) {
    $assertHidden(runCommand([$php, $rsipc, ...$words], status: 1));
}
$assertHidden(runCommand([$php, $rsipc, 'status', $dsn], status: 2));
foreach (['status', 'doctor', 'metrics', 'top --count=1'] as $words) {
    $assertHidden(runCommand(rsipcCommand($dsn, ...explode(' ', $words))));
}

// With a function taken away, an Error passes through the commands' frames.
$tracing = ['zend.exception_ignore_args=0', 'zend.exception_string_param_max_len=999', 'display_errors=1'];
foreach (['status', 'metrics', 'doctor', 'unlock -a', 'destroy queue a', 'failed a'] as $words) {
    $settings = array_map(fn (string $it) => "-d$it", [...$tracing, 'disable_functions=rsipc_inspect']);
    $trace = runCommand([$php, ...$settings, $rsipc, "-b$dsn", ...explode(' ', $words)], status: 255);
    assertContains('->handle(', $trace);
    $assertHidden($trace);
}

$assertHidden(spawn(function () use ($dsn) {
    $pool = new RsIpc\WorkerPool(new RsQueue('jobs', backend: $dsn), is_object(...));
    assertThrows(Exception::class, fn () => serialize($pool));
    return print_r($pool, true) . var_export($pool, true);
})->result());
echo "ok\n";
?>
--EXPECT--
ok
