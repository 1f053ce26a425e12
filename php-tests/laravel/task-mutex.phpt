--TEST--
The mutex of a scheduled command lasts exactly as long as the command's process
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Laravel\App;


/** @return list<int> the pids of the runs so far */
function runs(App $app): array
{
    return array_map(intval(...), @file("$app->folder/runs") ?: []);
}

/** @return list<int> the task with its shells, which all work in the application's folder */
function processesOf(App $app): array
{
    $links = array_filter(glob('/proc/[0-9]*/cwd'), fn (string $link) => @readlink($link) === $app->folder);
    return array_values(array_map(fn (string $link) => (int) basename(dirname($link)), $links));
}

function killTask(App $app): void
{
    // Stopped first, so that no shell goes on to schedule:finish.
    foreach ([SIGSTOP, SIGKILL] as $signal) {
        array_map(fn (int $pid) => posix_kill($pid, $signal), processesOf($app));
    }
    eventually(fn () => processesOf($app) === [], 'the task to die');
}

/** @return array<string, array<string, mixed>> the holder of the run's `mutex` and of its keeper's `lease` */
function holders(string $dsn): array
{
    $holders = [];
    foreach (rsipc_inspect(laravelLocks($dsn))['locks'] as $lock) {
        $holders[str_contains($lock['name'], 'rsipc-task') ? 'lease' : 'mutex'] = $lock['holders'][0] ?? null;
    }
    return array_filter($holders);
}

/** Starts a run, and leaves it without its scheduler. */
function orphanedRun(string $dsn, array $settings, int $signal = SIGKILL): App
{
    $app = new App($dsn, $settings);
    posix_mkfifo("$app->folder/gate", 0600);
    file_put_contents("$app->folder/task.sh", ($settings['app.prelude'] ?? '') . "\necho $$ >>runs; read line <gate");
    defer(fn () => killTask($app));
    $scheduler = $app->artisan('schedule:run');
    eventually(fn () => runs($app), 'the task to start');
    if ($settings['app.task'] === 'command') {
        $scheduler->signal($signal);
    }
    $scheduler->wait();
    return $app;
}

function assertNoSecondCopy(App $app): void
{
    $turn = $app->artisan('schedule:run');
    eventually(fn () => processState($turn->pid) === null || count(runs($app)) > 1, 'the turn');
    assertSame([1, 0], [count(runs($app)), $turn->wait()], 'copies');
}

onEachBackend('detached', function (string $dsn) {
    foreach (['command', 'command in background'] as $task) {
        $app = orphanedRun($dsn, ['app.task' => $task]);
        assertNoSecondCopy($app);
        assertSame(null, holders($dsn)['mutex']['ttl'], 'the default expiry');
        killTask($app);
        eventually(fn () => holders($dsn) === [], 'the mutex to end');
    }
});

// Like the real one, this sudo passes on neither descriptors nor the environment.
$closeAll = 'for fd in {3..30}; do exec {fd}>&-; done';
$bin = tempFolder();
file_put_contents("$bin/sudo", "#!/bin/bash\n$closeAll; shift 3; exec env -i PATH=\"\$PATH\" \"\$@\"");
chmod("$bin/sudo", 0755);
putenv("PATH=$bin:" . getenv('PATH'));
$tasks = [
    ['app.task' => 'command', 'app.under' => 'env -i'],
    ['app.task' => 'command', 'app.prelude' => $closeAll],
    ['app.task' => 'command under sudo'],
];
foreach ($tasks as $settings) {
    $app = orphanedRun($dsn = shmDsn(), $settings);
    assertNoSecondCopy($app);
    killProcess(holders($dsn)['lease']['pid']);
    assertNoSecondCopy($app);
    killTask($app);

    $next = $app->artisan('schedule:run');
    eventually(fn () => count(runs($app)) === 2, 'a run after one that died with its keeper');
    if ($settings['app.task'] === 'command') {
        file_put_contents("$app->folder/gate", "\n");
        assertSame([0, []], [$next->wait(), holders($dsn)], 'after an ordinary end');
    } else {
        killTask($app);
        eventually(fn () => holders($dsn) === [], 'the mutex to end');
    }
}

// Newer versions of Laravel release the mutex on this signal, whatever becomes of the task.
$app = orphanedRun($dsn = shmDsn(), ['app.task' => 'command', 'app.under' => 'setsid --fork --wait'], SIGTERM);
assertNoSecondCopy($app);
killTask($app);
eventually(fn () => holders($dsn) === [], 'the mutex to end');
echo "ok\n";
?>
--EXPECT--
ok
