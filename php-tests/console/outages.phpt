--TEST--
doctor finds a full queue or namespace, a missing worker, old and stopped holders, another DSN, and lost or damaged jobs
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;

/**
 * Who may open the namespace is left to another test.
 *
 * @param list<string> $command
 * @return array<string, string> what was found and its fix, by check
 */
function problemsOf(array $command): array
{
    $child = new Child([...$command, '--json', '--ignore=permissions,RemoveIPC']);
    $problems = [];
    foreach (json_decode($output = $child->output(), true) ?? fail($output) as $it) {
        if ($it['fix'] !== null) {
            $problems[$it['check']] = ($problems[$it['check']] ?? '') . "{$it['found']}. {$it['fix']}\n";
        }
    }
    assertSame((int) (bool) $problems, $child->wait(), 'exit status');
    return $problems;
}

function problems(string $dsn, string ...$options): array
{
    return problemsOf(rsipcCommand($dsn, 'doctor', ...$options));
}

$fill = fn (callable $add) => assertThrows(RsFullException::class, function () use ($add) {
    for ($number = 0; $number < 100_000; $number++) {
        $add($number);
    }
});

onEachBackend('lock detached queue stats', function (string $dsn) use ($fill) {
    $problems = fn (string ...$options) => array_diff_key(problems($dsn, ...$options), ['volatile' => true]);
    $queue = new RsQueue('orders', size: '128K', backend: $dsn);
    $fill(fn () => $queue->push(str_repeat('x', 2000)));
    (new RsLock("it's\e", detached: true, owner: 'gone', backend: $dsn))->acquire();
    (new RsLock('debounce', ttl: 1000, detached: true, owner: 'gone', backend: $dsn))->acquire();
    $holder = spawnHolder($dsn, 'import')->stop();

    $found = $problems('--old=0');
    assertSame(['room', 'workers', 'detached', 'stopped'], array_keys($found));
    assertContains('pushes fail at its limit of 128 KiB', $found['room']);
    assertContains('"orders" has no worker', $found['workers']);
    assertContains("process $holder->pid is stopped while it holds the lock \"import\"", $found['stopped']);
    assertSame(1, substr_count($found['detached'], "\n"), 'old holds');
    // The fix is one to paste.
    $fix = explode('run: rsipc', $found['detached'])[1];
    runCommand(['bash', '-c', "\"\$@\"$fix", 'bash', ...rsipcCommand($dsn)]);
    $holder->resume();

    // This worker has no size of its own, and its results make the queue grow.
    $worker = spawn(function () use ($dsn) {
        $queue = new RsQueue('orders', backend: $dsn);
        $queue->pop()->ack(str_repeat('r', 100_000));
        $job = $queue->pop();
        say($job->id());
        hear();
    });
    $id = $worker->line();
    $worker->stop();
    $found = $problems('--old=0');
    assertSame(['room', 'stopped'], array_keys($found));
    assertContains("process $worker->pid is stopped while it runs the job \"$id\"", $found['stopped']);
    $worker->resume();

    $queue->clear();
    $queue->push('one more');
    $queue->pause();
    assertSame(['paused'], array_keys($problems()));
    $queue->resume();
    assertSame([], $problems(), 'with a worker that is busy elsewhere');
    $worker->kill();
    eventually(fn () => rsipc_inspect($dsn)['queues'][0]['workers'] === 0, 'the worker to go');
    assertSame(['workers'], array_keys($problems()));
});

// Storage near its limit, and queues that a restart would lose.
$dsn = shmDsn() . '?max_size=4M';
(new RsQueue('mail', backend: $dsn))->push('later', 1000);
assertSame(['volatile'], array_keys(problems($dsn)));
$fill(fn (int $number) => (new RsSharedTable("t$number", backend: $dsn))->set('a', str_repeat('x', 100_000)));
assertContains('Raise max_size', problems($dsn)['room']);

foreach ([tempFolder() => [], tempPath('/dev/shm') => ['volatile']] as $folder => $expected) {
    $dsn = 'local://' . tempPath('/dev/shm') . "?dir=$folder";
    spawn(fn () => (new RsQueue('mail', backend: $dsn))->push('later', 1000))->result();
    $isInMemory = str_contains(runCommand(['stat', '--file-system', '--format=%T', $folder]), 'tmpfs');
    assertSame($isInMemory ? ['volatile'] : $expected, array_keys(problems($dsn)));
}
file_put_contents("$folder/mail.sqlite", str_repeat('damage', 2000));
array_map(unlink(...), glob("$folder/mail.sqlite-*"));
assertContains("rsipc destroy queue -- 'mail'", problems($dsn)['unreadable']);

$server = RedisServer::start('maxmemory 8mb', 'save ""');
$dsn = $server->dsn();
(new RsQueue('mail', backend: $dsn))->push('later', 1000);
assertContains('appendonly yes', problems($dsn)['volatile']);
$server->command('CONFIG', 'SET', 'save', '3600 1000000');
assertSame([], problems($dsn));
$fill(fn () => (new RsQueue('mail', backend: $dsn))->push(str_repeat('x', 50_000), 1000));
assertContains('maxmemory', problems($dsn)['room']);

// A command line and an FPM that disagree.
[$web, $other] = [shmDsn(), shmDsn()];
$fpm = startFpm(['php_admin_value[rsipc.backend]' => "\"$web\""]);
[$php, $rsipc] = rsipcCommand($web);
$under = fn (string $dsn, string ...$words)
    => problemsOf([$php, "-drsipc.backend=\"$dsn\"", $rsipc, 'doctor', ...$words]);
assertSame($web, $fpm->request(fn () => ini_get('rsipc.backend'))->result());
assertContains("has the rsipc.backend $other, but FPM's pool test has $web", $under($other, "-b$web")['fpm']);
assertContains("pool test has $web", $under("$web?max_size=8M")['fpm']);
assertSame([], $under("$web/?timeout=3"));

// As Debian lays it out, with a php.ini of its own.
$folder = tempFolder();
mkdir("$folder/conf.d");
file_put_contents("$folder/php-fpm.conf", "[global]\ninclude = $folder/*.pool\n");
file_put_contents("$folder/www.pool", "[www]\n;php_value[rsipc.backend] = \"$other\"\n");
file_put_contents("$folder/conf.d/20-rsipc.ini", "extension=rsipc\n");
$option = "--fpm=$folder/php-fpm.conf";
assertContains("pool www has local://", $under($other, $option)['fpm']);
file_put_contents("$folder/php.ini", 'rsipc.backend = "redis://:hunter2@queue.invalid:1"');
$found = $under($other, $option)['fpm'];
assertSame([true, false], [str_contains($found, "$folder/php.ini"), str_contains($found, 'hunter2')]);
file_put_contents("$folder/php.ini", "rsipc.backend = $other?timeout=3");
assertContains('not valid', $under($other, $option)['fpm']);
file_put_contents("$folder/www.pool", "[www]\n[shop]\nphp_value[rsipc.backend] = \"$other\"\n");
assertSame([], $under($other, $option));
assertContains('--ignore takes', runCommand(rsipcCommand($other, 'doctor', '--ignore=nothing'), status: 2));
echo "ok\n";
?>
--EXPECT--
ok
