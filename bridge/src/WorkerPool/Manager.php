<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use RuntimeException;

/** @internal One run of a pool: starts, watches, replaces and stops its workers. */
final class Manager
{
    /** Seconds before replacing a worker that took no job: doubled each time in a row, up to the longest. */
    private const FIRST_BACK_OFF = 0.1;
    private const LONGEST_BACK_OFF = 30.0;
    /** A worker that lived this long had started well, even if no job came. */
    private const SETTLED_AFTER = 60.0;
    /** PHP has no pselect(), so a signal that comes just before a sleep is noticed only after it. */
    private const LONGEST_SLEEP = 0.25;

    private readonly int $pid;
    private ?Guard $guard = null;
    /** @var array<int, WorkerProcess> by pid */
    private array $workers = [];
    /** @var array<int, array{dueAt: float, failedStarts: int}> */
    private array $vacancies;
    private ?float $stoppedAt = null;

    public function __construct(
        private readonly Worker $worker,
        int $size,
        private readonly float $timeLimit,
        private readonly float $grace,
        private readonly Log $log,
    ) {
        $this->pid = posix_getpid();
        $this->vacancies = array_fill(0, max(1, $size), ['dueAt' => 0.0, 'failedStarts' => 0]);
    }

    public function run(): void
    {
        $wasAsync = pcntl_async_signals(true);
        // SIGCHLD needs a handler only so that it ends a sleep.
        $handlers = [SIGTERM => $this->stop(...), SIGINT => $this->stop(...), SIGCHLD => static fn (): bool => true];
        $previous = [];
        foreach ($handlers as $signal => $handler) {
            /** @var callable|int $earlier */
            $earlier = pcntl_signal_get_handler($signal);
            $previous[$signal] = $earlier;
            pcntl_signal($signal, $handler);
        }
        try {
            $this->keepWorkersRunning();
            $this->letWorkersFinish();
        } finally {
            // Workers are left only when something was thrown.
            foreach ($this->workers as $process) {
                $process->fork->killAndReap();
            }
            $this->guard?->fork->killAndReap();
            foreach ($previous as $signal => $handler) {
                pcntl_signal($signal, $handler);
            }
            pcntl_async_signals($wasAsync);
        }
    }

    public function stop(): void
    {
        if (posix_getpid() === $this->pid) {
            $this->stoppedAt ??= self::now();
        } else {
            posix_kill($this->pid, SIGTERM);
            posix_kill(posix_getpid(), Worker::LEAVE);
        }
    }

    private function keepWorkersRunning(): void
    {
        while ($this->stoppedAt === null) {
            $guard = $this->guard();
            foreach ($this->vacancies as $key => ['dueAt' => $dueAt, 'failedStarts' => $failedStarts]) {
                if ($dueAt <= self::now()) {
                    unset($this->vacancies[$key]);
                    $this->startWorker($guard, $failedStarts);
                }
            }
            $this->supervise(until: min([INF, ...array_column($this->vacancies, 'dueAt')]));
        }
    }

    private function letWorkersFinish(): void
    {
        $deadline = (float) $this->stoppedAt + $this->grace;
        while ($this->workers !== []) {
            $this->guard();
            $isOver = self::now() >= $deadline;
            foreach ($this->workers as $pid => $process) {
                if ($isOver) {
                    $process->kill("the grace period of $this->grace s is over");
                } else {
                    // Again at each turn: a worker that has only just been forked does not hear it.
                    posix_kill($pid, Worker::LEAVE);
                }
            }
            $this->supervise(until: $isOver ? INF : $deadline);
        }
    }

    private function guard(): Guard
    {
        if ($this->guard === null) {
            $this->guard = new Guard();
            foreach (array_keys($this->workers) as $pid) {
                $this->guard->watch($pid);
            }
        }
        return $this->guard;
    }

    private function startWorker(Guard $guard, int $failedStarts): void
    {
        try {
            $fork = Fork::start(/** @param resource $socket */ function (mixed $socket) use ($guard): never {
                $guard->enlistSelf();
                foreach ($this->workers as $sibling) {
                    fclose($sibling->fork->socket);
                }
                $this->worker->run($socket);
            });
            $this->workers[$fork->pid] = new WorkerProcess($fork, self::now(), $failedStarts);
        } catch (RuntimeException $refusal) {
            $this->backOff($failedStarts, $refusal->getMessage());
        }
    }

    /** Sleeps until something happens or is due, and deals with it. */
    private function supervise(float $until): void
    {
        $sockets = [];
        foreach ($this->workers as $pid => $process) {
            $until = min($until, $process->jobStartedAt + $this->timeLimit);
            if (!feof($process->fork->socket)) {
                $sockets[$pid] = $process->fork->socket;
            }
        }
        self::sleep($sockets, $until - self::now());

        foreach ($this->workers as $process) {
            $now = self::now();
            $process->listen($now);
            if ($now >= $process->jobStartedAt + $this->timeLimit) {
                $process->kill("the time limit of $this->timeLimit s has passed");
            }
        }
        $this->reap();
    }

    /** Takes every child, since as a container's first process the manager also inherits orphans. */
    private function reap(): void
    {
        $_status = 0;
        while (($pid = pcntl_waitpid(-1, $_status, WNOHANG)) > 0) {
            if (isset($this->workers[$pid])) {
                $this->bury($this->workers[$pid], (int) $_status);
            } elseif ($this->guard !== null && $pid === $this->guard->fork->pid) {
                fclose($this->guard->fork->socket);
                $this->guard = null;
            }
        }
    }

    private function bury(WorkerProcess $process, int $status): void
    {
        $pid = $process->fork->pid;
        unset($this->workers[$pid]);
        // Its job goes to another worker, and must not also go on in a program that this one started.
        Fork::killGroup($pid);
        $this->guard?->forget($pid);
        $process->listen(self::now());
        fclose($process->fork->socket);

        $event = $process->describeEnd($status);
        $startedWell = $process->hasWorked || self::now() - $process->startedAt >= self::SETTLED_AFTER;
        if (!$startedWell && $this->stoppedAt === null) {
            $this->backOff($process->failedStarts, ($event ?? "worker $pid left") . ' before its first job');
            return;
        }
        $this->vacancies[] = ['dueAt' => 0.0, 'failedStarts' => 0];
        if ($event !== null) {
            $this->log->write($event);
        }
    }

    private function backOff(int $earlierFailures, string $event): void
    {
        $delay = min(self::LONGEST_BACK_OFF, self::FIRST_BACK_OFF * 2.0 ** $earlierFailures);
        $this->vacancies[] = ['dueAt' => self::now() + $delay, 'failedStarts' => $earlierFailures + 1];
        $this->log->write("$event; next try in $delay s");
    }

    /** @param array<int, resource> $sockets input on one of these ends the sleep, as does a signal */
    private static function sleep(array $sockets, float $seconds): void
    {
        $microseconds = max(0, (int) ceil(1e6 * min($seconds, self::LONGEST_SLEEP)));
        if ($sockets === []) {
            usleep($microseconds);
            return;
        }
        // A signal makes it warn.
        $none = null;
        Quietly::call(static fn () => stream_select($sockets, $none, $none, 0, $microseconds));
    }

    private static function now(): float
    {
        return (float) hrtime(true) / 1e9;
    }
}
