--TEST--
A pool checks its options, can be stopped by a job, and leaves its process as it found it
--FILE--
<?php

use RsIpc\WorkerPool;

require __DIR__ . '/../support/bootstrap.php';
require __DIR__ . '/pool.php';

$dsn = shmDsn();
$queue = new RsQueue('jobs', backend: $dsn);
$wrong = [
    'workers' => [0, -1, WorkerPool::MAX_WORKERS + 1],
    'maxJobs' => [0],
    'maxMemory' => [0],
    'timeLimit' => [0, -1, NAN],
    'grace' => [-1, NAN],
];
foreach ($wrong as $name => $values) {
    foreach ($values as $value) {
        assertThrows(ValueError::class, fn () => new WorkerPool($queue, is_object(...), ...[$name => $value]), $name);
    }
}

$withoutFork = spawn(function () use ($dsn) {
    $pool = new WorkerPool(new RsQueue('jobs', backend: $dsn), is_object(...));
    return assertThrows(RuntimeException::class, $pool->run(...))->getMessage();
}, ['disable_functions' => 'pcntl_fork']);
assertContains("PHP's pcntl extension", $withoutFork->result());

// Each run takes one job, whose handler stops the pool.
$queue->push(null, id: 'a');
$queue->push(null, id: 'b');
$application = spawn(function () use ($dsn) {
    set_error_handler(fn (int $level, string $message) => throw new ErrorException($message));
    pcntl_signal(SIGTERM, $own = fn () => null);
    $handler = function (RsJob $job) use (&$pool) {
        say($job->id());
        $pool->stop();
    };
    $pool = new WorkerPool(new RsQueue('jobs', backend: $dsn), $handler, grace: 600);
    $pool->run();
    say('between');
    $pool->run();
    return [pcntl_signal_get_handler(SIGTERM) === $own, pcntl_async_signals(), pcntl_wait($status, WNOHANG)];
});
$application->expect('a')->expect('between');
$application->expect('b');
assertSame([true, false, -1], $application->result());

// What the logger throws ends the pool, and no worker stays behind.
$queue->push(null);
$application = spawn(function () use ($dsn) {
    $log = fn (string $line) => throw new DomainException($line);
    $pool = new WorkerPool(new RsQueue('jobs', backend: $dsn), fn () => exit(3), workers: 2, log: $log);
    assertThrows(DomainException::class, $pool->run(...), 'exited with status 3');
    return pcntl_wait($status, WNOHANG);
});
assertSame(-1, $application->result());
echo "ok\n";
?>
--EXPECT--
ok
