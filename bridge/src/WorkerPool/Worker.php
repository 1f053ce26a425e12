<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;
use RsJob;
use RsQueue;
use Throwable;

/** @internal What a worker process does. */
final class Worker
{
    /**
     * Asks a worker to leave after the job in hand. It is blocked during a job, where it would cut a sleep() or a
     * select short. Programs that the job starts inherit the block, so it must be a signal that they can do without.
     *
     * @var int
     */
    public const LEAVE = SIGWINCH;

    private bool $leaving = false;
    /** What the last job returned or threw. Its destructors would otherwise run inside consume(), untimed. */
    private mixed $outcome = null;

    /**
     * @param list<RsQueue> $queues
     * @param Closure(RsJob): mixed $handler
     * @param ?Closure(): mixed $onStart
     */
    public function __construct(
        private readonly array $queues,
        private readonly ?Throttle $throttle,
        private readonly Closure $handler,
        private readonly ?Closure $onStart,
        private readonly ?int $maxJobs,
        private readonly ?int $maxMemory,
        private readonly Log $log,
    ) {
    }

    public function run(Mailbox $mailbox): never
    {
        $reporter = new Reporter($mailbox);
        $status = 0;
        try {
            $this->work($reporter);
        } catch (Throwable $thrown) {
            $reporter->enter(Activity::LEAVING);
            $this->log->thrown('worker ' . posix_getpid() . ' cannot go on', $thrown);
            $status = 1;
        }
        $reporter->enter(Activity::LEAVING);
        $_before = [];
        pcntl_sigprocmask(SIG_BLOCK, [self::LEAVE], $_before);
        exit($status);
    }

    private function work(Reporter $reporter): void
    {
        pcntl_signal(SIGCHLD, SIG_DFL);
        foreach ([self::LEAVE, SIGTERM, SIGINT, SIGHUP] as $signal) {
            pcntl_signal($signal, $this->leave(...));
        }
        // Otherwise every worker would draw the same numbers.
        mt_srand();

        if ($this->onStart !== null) {
            self::undisturbed($this->onStart);
        }
        $handle = fn (RsJob $job): mixed => self::undisturbed(fn (): mixed => $this->handle($job, $reporter));
        for ($jobs = 0; !$this->leaving && $jobs !== $this->maxJobs; $jobs++) {
            $reporter->enter(Activity::WAITING);
            if (!$this->consumeOne($handle)) {
                return;
            }
            if ($this->outcome !== null) {
                $reporter->enter(Activity::CLEANING_UP);
                self::undisturbed(fn () => $this->outcome = null);
            }
            $this->checkMemory();
        }
    }

    /**
     * False when the worker is asked to leave first.
     *
     * @param Closure(RsJob): mixed $handle
     */
    private function consumeOne(Closure $handle): bool
    {
        if ($this->throttle === null) {
            return RsQueue::consumeAny($this->queues, $handle, 1) === 1;
        }
        while (!$this->leaving) {
            if ($this->throttle->tryTurn() && RsQueue::consumeAny($this->queues, $handle, 1, idleTimeout: 0.0) === 1) {
                return true;
            }
        }
        return false;
    }

    private function handle(RsJob $job, Reporter $reporter): mixed
    {
        $reporter->enter(Activity::WORKING, $job->id());
        try {
            return $this->outcome = ($this->handler)($job);
        } catch (Throwable $thrown) {
            $this->outcome = $thrown;
            $this->log->thrownByJob($job, $thrown);
            throw $thrown;
        } finally {
            $reporter->enter(Activity::WAITING);
        }
    }

    private function checkMemory(): void
    {
        if ($this->maxMemory !== null && ($used = self::memoryInUse()) > $this->maxMemory) {
            $this->log->write('worker ' . posix_getpid() . " has $used bytes in use, over maxMemory, and leaves");
            $this->leave();
        }
    }

    private function leave(): void
    {
        $this->leaving = true;
        foreach ($this->queues as $queue) {
            $queue->stop();
        }
    }

    /** Unlike memory_get_usage(), this counts what libraries such as ImageMagick allocate. Shared memory is left out. */
    private static function memoryInUse(): int
    {
        $match = [];
        preg_match('/^RssAnon:\s*(\d+) kB/m', (string) file_get_contents('/proc/self/status'), $match);
        return 1024 * (int) ($match[1] ?? 0);
    }

    /** @param Closure(): mixed $work */
    private static function undisturbed(Closure $work): mixed
    {
        $_before = [];
        pcntl_sigprocmask(SIG_BLOCK, [self::LEAVE], $_before);
        try {
            return $work();
        } finally {
            pcntl_sigprocmask(SIG_UNBLOCK, [self::LEAVE], $_before);
            pcntl_signal_dispatch();
        }
    }
}
