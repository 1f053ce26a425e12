--TEST--
The time limit also ends a hang in onStart, a destructor or a shutdown function, and never early
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$cases = [
    'onStart' => 'while starting',
    'what a job threw' => 'while cleaning up',
    'destructor' => 'while leaving',
    'shutdown function' => 'while leaving',
    'exit in a job' => 'during job a',
    'exit while idle' => 'while leaving',
];
$pools = [];
foreach (array_keys($cases) as $case) {
    $dsn = shmDsn();
    if ($case !== 'exit while idle') {
        (new RsQueue('jobs', backend: $dsn))->push(null, id: 'a');
    }
    $pools[$case] = spawn(function () use ($dsn, $case) {
        $hanging = fn () => new class extends Exception {
            public function __destruct()
            {
                sleep(600);
            }
        };
        $onStart = function () use ($case, $hanging) {
            match ($case) {
                'onStart' => sleep(600),
                'destructor' => $GLOBALS['kept'] = $hanging(),
                default => register_shutdown_function(sleep(...), 600),
            };
            if ($case === 'exit while idle') {
                pcntl_signal(SIGALRM, fn () => exit(0));
                pcntl_alarm(1);
            }
        };
        $handler = fn () => match ($case) {
            'what a job threw' => throw $hanging(),
            'exit in a job' => exit(0),
            default => null,
        };
        $began = now();
        $log = fn (string $line) => str_contains($line, 'killed') && say(now() - $began . "\n$line");
        $queue = new RsQueue('jobs', backend: $dsn);
        (new RsIpc\WorkerPool($queue, $handler, maxJobs: 1, timeLimit: 1.25, onStart: $onStart, log: $log))->run();
    }, ['error_log' => '/dev/null']);
}
foreach ($cases as $case => $when) {
    assertBetween(1.25, INF, $pools[$case]->number(), $case);
    assertContains("was killed $when: the time limit of 1.25 s has passed", $pools[$case]->line());
}
echo "ok\n";
?>
--EXPECT--
ok
