<?php

declare(strict_types=1);

namespace RsIpc;

use LogicException;
use RsIpc\WorkerPool\Log;
use RsIpc\WorkerPool\Manager;
use RsIpc\WorkerPool\Throttle;
use RsIpc\WorkerPool\Worker;
use RsJob;
use RsQueue;
use RsRateLimiter;
use RuntimeException;
use ValueError;

/** Keeps a number of forked workers consuming one queue or several. */
final class WorkerPool
{
    /** The manager keeps one descriptor for each worker, and a process usually may have 1,024. */
    public const MAX_WORKERS = 512;

    private readonly Worker $worker;
    private readonly Log $log;
    private ?Manager $manager = null;

    /**
     * @param RsQueue|array<RsQueue> $queue of several, on one back end, the first that has a job is served
     * @param callable(RsJob): mixed $handler as for RsQueue::consume()
     * @param ?int $maxJobs a worker is replaced after this many jobs
     * @param ?int $maxMemory a worker is replaced when it has more bytes than this in use after a job
     * @param ?float $timeLimit a worker is killed when one job, its start or its exit has taken this many seconds
     * @param float $grace seconds that jobs in hand get to finish when the pool stops
     * @param ?callable(): mixed $onStart runs in each new worker: the place to open connections
     * @param ?callable(string): mixed $log gets a line for each event, in the manager or a worker; else error_log()
     * @param ?RsRateLimiter $rateLimit each start of a job takes one turn of its key ''
     */
    public function __construct(
        RsQueue|array $queue,
        callable $handler,
        private readonly int $workers = 1,
        ?int $maxJobs = null,
        ?int $maxMemory = null,
        private readonly ?float $timeLimit = null,
        private readonly float $grace = 30.0,
        ?callable $onStart = null,
        ?callable $log = null,
        ?RsRateLimiter $rateLimit = null,
    ) {
        self::check($workers >= 1 && $workers <= self::MAX_WORKERS, '$workers must be 1 to ' . self::MAX_WORKERS);
        self::check($maxJobs === null || $maxJobs > 0, '$maxJobs must be greater than 0, or null');
        self::check($maxMemory === null || $maxMemory > 0, '$maxMemory must be greater than 0, or null');
        self::check($timeLimit === null || $timeLimit > 0, '$timeLimit must be greater than 0, or null');
        self::check($grace >= 0, '$grace must be 0 or greater');

        $queues = is_array($queue) ? array_values($queue) : [$queue];
        // Takes no job, and refuses a list that the workers could not serve.
        RsQueue::consumeAny($queues, $handler, maxJobs: 0);

        $this->log = new Log($log === null ? null : $log(...));
        $onStart = $onStart === null ? null : $onStart(...);
        $throttle = $rateLimit === null ? null : new Throttle($rateLimit, $queues, $workers, $this->log);
        $this->worker = new Worker($queues, $throttle, $handler(...), $onStart, $maxJobs, $maxMemory, $this->log);
    }

    /**
     * Makes this process the manager. Returns after SIGTERM, SIGINT or stop(), once every worker has ended.
     * SIGHUP replaces each worker after its job.
     */
    public function run(): void
    {
        foreach (['pcntl_fork' => 'pcntl', 'posix_kill' => 'posix'] as $function => $extension) {
            if (!function_exists($function)) {
                throw new RuntimeException(
                    "WorkerPool needs $function(): run it from the command line, with PHP's $extension extension",
                );
            }
        }
        if ($this->manager !== null) {
            throw new LogicException('This WorkerPool is already running');
        }

        $this->manager = new Manager($this->worker, $this->workers, $this->timeLimit ?? INF, $this->grace, $this->log);
        try {
            $this->manager->run();
        } finally {
            $this->manager = null;
        }
    }

    /** Stops a running pool as SIGTERM does. A signal handler may call it, and so may a job's handler. */
    public function stop(): void
    {
        $this->manager?->stop();
    }

    private static function check(bool $isValid, string $rule): void
    {
        if (!$isValid) {
            throw new ValueError(self::class . "::__construct(): $rule");
        }
    }
}
