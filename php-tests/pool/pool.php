<?php

declare(strict_types=1);

use RsIpc\Tests\Child;
use RsIpc\WorkerPool;

/**
 * Starts a manager on the queue `jobs`. A worker says "start ID PID" for each job, then does what the payload names.
 * The pool's log comes on the same output.
 *
 * @param array<string, mixed> $options named arguments of WorkerPool; `queues` has names, `rateLimit` numbers
 * @param array<string, string> $ini
 */
function spawnPool(string $dsn, array $options = [], array $ini = []): Child
{
    return spawn(function () use ($dsn, $options) {
        $handler = function (RsJob $job) {
            static $leaked = [];
            say("start {$job->id()} " . getmypid());
            [$action, $argument] = $job->payload() + [1 => null];
            switch ($action) {
                case 'leak':
                    $leaked[] = str_repeat('x', $argument);
                    break;
                case 'throw':
                    throw new DomainException($argument);
                case 'exit':
                    exit($argument);
                case 'sleep':
                    return time_nanosleep($argument, 0);
                case 'wait for file':
                    eventually(fn () => file_exists($argument));
                    break;
                case 'hang once':
                    // In a call that no signal handler interrupts, and with a program of its own.
                    if ($job->attempts() === 1) {
                        passthru('echo $$; exec sleep 600');
                    }
                    break;
                case 'draw':
                    return mt_rand();
            }
            return getmypid();
        };
        mt_srand(1);
        $open = fn (string $name) => new RsQueue($name, backend: $dsn);
        $queue = isset($options['queues']) ? array_map($open, $options['queues']) : $open('jobs');
        unset($options['queues']);
        if (isset($options['rateLimit'])) {
            $options['rateLimit'] = new RsRateLimiter('jobs', ...$options['rateLimit'], backend: $dsn);
        }
        (new WorkerPool($queue, $handler, ...$options))->run();
        return 'stopped';
    }, $ini);
}

/** Waits for a worker to start this job, and gives its pid. */
function workerOf(Child $pool, string $id): int
{
    $line = $pool->line();
    return str_starts_with($line, "start $id ") ? (int) substr($line, strlen("start $id ")) : fail("got: $line");
}

function guardOf(Child $pool): int
{
    return eventually(fn () => (int) exec("pgrep --parent $pool->pid --full '^rsipc pool: guard'"), 'a guard');
}
