--TEST--
The tutorial's files and commands give what it says they do
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;

$page = file_get_contents(__DIR__ . '/../../docs/tutorial.md');
$shop = tempFolder();
preg_match_all('~^```php\n(<\?php // (\S+)\n.*?)^```$~ms', $page, $files, PREG_SET_ORDER);
foreach ($files as [, $code, $name]) {
    file_put_contents("$shop/$name", $code);
}

file_put_contents(($settings = tempFolder()) . '/dsn.ini', 'rsipc.backend="' . localDsn() . '"');
$env = [
    'PHP_INI_SCAN_DIR' => getenv('PHP_INI_SCAN_DIR') . ":$settings",
    'PATH' => dirname(PHP_BINARY) . ':' . getenv('PATH'),
    'PHP_CLI_SERVER_WORKERS' => '4',
    'no_proxy' => '127.0.0.1',
];
$php = ['env', "--chdir=$shop", PHP_BINARY];

// In a group of its own, since its workers outlive it.
$server = new Child(['setsid', ...$php, '-q', '-S', '127.0.0.1:0'], $env);
defer(fn () => posix_kill(-$server->pid, SIGKILL));
assertSame(1, preg_match('~//(127\.0\.0\.1:\d+)~', $server->line(), $address));

preg_match_all('/^```console\n(.*?)^```$/ms', $page, $sessions);
preg_match_all('/^\$ (.*)\n((?:[^$].*\n)*)/m', implode($sessions[1]), $commands, PREG_SET_ORDER);
assertBetween(6, INF, count($commands), 'commands');
foreach ($commands as [, $command, $output]) {
    $command = str_replace('127.0.0.1:8000', $address[1], $command);
    assertSame($output, runCommand(['sh', '-c', $command], $shop, $env), $command);
}

$first = new Child([...$php, 'worker.php'], $env);
$seen = "{$first->line()}\n^C\n\$ php worker.php\n";
$first->signal(SIGKILL)->wait();
$second = new Child([...$php, 'worker.php'], $env);
assertContains("$seen{$second->line()}\n{$second->line()}\n```", $page);
echo "ok\n";
?>
--EXPECT--
ok
