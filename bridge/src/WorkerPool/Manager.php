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
    private const SHORTEST_SLEEP = 0.01;

    private readonly int $pid;
    private ?Guard $guard = null;
    /** @var array<int, WorkerProcess> by pid */
    private array $workers = [];
    /** @var array<int, array{dueAt: float, failedStarts: int}> */
    private array $vacancies;
    private ?float $stoppedAt = null;
    private bool $isReloadDue = false;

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
        /** @var callable|int $onHangUp */
        $onHangUp = pcntl_signal_get_handler(SIGHUP);
        $handlers[SIGHUP] = function (int $signal, mixed $details) use ($onHangUp): void {
            $this->isReloadDue = true;
            if (!is_int($onHangUp)) {
                $onHangUp($signal, $details);
            }
        };
        $previous = [];
        foreach ($handlers as $signal => $handler) {
            /** @var callable|int $earlier */
            $earlier = pcntl_signal_get_handler($signal);
            $wasIgnored = $earlier === SIG_DFL && in_array($signal, rsipc_ignored_signals(), true);
            $previous[$signal] = $wasIgnored ? SIG_IGN : $earlier;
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
            $this->guard?->helper->end();
            foreach ($previous as $signal => $handler) {
                pcntl_signal($signal, $handler);
            }
            pcntl_async_signals($wasAsync);
        }
    }

    public function stop(): void
    {
        if (posix_getpid() === $this->pid) {
            $this->stoppedAt ??= Clock::now();
        } else {
            posix_kill($this->pid, SIGTERM);
            posix_kill(posix_getpid(), Worker::LEAVE);
        }
    }

    private function keepWorkersRunning(): void
    {
        while ($this->stoppedAt === null) {
            $guard = $this->guard();
            if ($this->isReloadDue) {
                $this->isReloadDue = false;
                $this->dismissWorkers();
                $this->log->write('got SIGHUP: each worker is replaced after its job');
            }
            foreach ($this->vacancies as $key => ['dueAt' => $dueAt, 'failedStarts' => $failedStarts]) {
                if ($dueAt <= Clock::now()) {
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
        $this->dismissWorkers();
        while ($this->workers !== []) {
            $this->guard();
            $isOver = Clock::now() >= $deadline;
            foreach ($isOver ? $this->workers : [] as $process) {
                $process->kill("the grace period of $this->grace s is over");
            }
            $this->supervise(until: $isOver ? INF : $deadline);
        }
    }

    private function dismissWorkers(): void
    {
        foreach ($this->workers as $process) {
            $process->isDismissed = true;
        }
    }

    private function guard(): Guard
    {
        if ($this->guard === null) {
            // One that died is replaced, and its successor is told of every worker.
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
            $startedAt = Clock::now();
            $mailbox = new Mailbox(new Activity(Activity::STARTING, $startedAt));
            $fork = Fork::start(function () use ($guard, $mailbox): never {
                $guard->enlistSelf();
                foreach ($this->workers as $sibling) {
                    $sibling->mailbox->closeReader();
                }
                $this->worker->run($mailbox);
            });
            $mailbox->closeWriter();
            $this->workers[$fork->pid] = new WorkerProcess($fork, $mailbox, $startedAt, $failedStarts);
        } catch (RuntimeException $refusal) {
            $this->backOff($failedStarts, $refusal->getMessage());
        }
    }

    /** Sleeps until a signal comes or something is due, and deals with it. */
    private function supervise(float $until): void
    {
        // A job that starts during the sleep is not due before this.
        $until = min($until, Clock::now() + min(self::LONGEST_SLEEP, max(self::SHORTEST_SLEEP, $this->timeLimit)));
        foreach ($this->workers as $pid => $process) {
            // The time comes first, so that a job which has just ended cannot look overdue.
            [$now, $dueAt] = [Clock::now(), $process->busySince() + $this->timeLimit];
            if ($now >= $dueAt) {
                $process->kill("the time limit of $this->timeLimit s has passed");
                continue;
            }
            $until = min($until, $dueAt);
            // Again at each turn: a worker that has only just been forked does not hear it.
            if ($process->isDismissed) {
                posix_kill($pid, Worker::LEAVE);
            }
        }
        if (!$this->reap()) {
            Clock::nap($until - Clock::now());
            $this->reap();
        }
    }

    /** Takes every child, since as a container's first process the manager also inherits orphans. False for none. */
    private function reap(): bool
    {
        $hasReaped = false;
        $_status = 0;
        while (($pid = pcntl_waitpid(-1, $_status, WNOHANG)) > 0) {
            $hasReaped = true;
            if (isset($this->workers[$pid])) {
                $this->bury($this->workers[$pid], (int) $_status);
            } elseif ($this->guard !== null && $pid === $this->guard->helper->fork->pid) {
                $this->guard->helper->close();
                $this->guard = null;
            }
        }
        return $hasReaped;
    }

    private function bury(WorkerProcess $process, int $status): void
    {
        $pid = $process->fork->pid;
        unset($this->workers[$pid]);
        // Its job goes to another worker, and must not also go on in a program that this one started.
        Fork::killGroup($pid);
        $this->guard?->forget($pid);

        $event = $process->describeEnd($status);
        $startedWell = $process->mailbox->read()->hasWorked
            || $process->isDismissed && $event === null
            || Clock::now() - $process->startedAt >= self::SETTLED_AFTER;
        $process->mailbox->closeReader();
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
        $this->vacancies[] = ['dueAt' => Clock::now() + $delay, 'failedStarts' => $earlierFailures + 1];
        $this->log->write("$event; next try in $delay s");
    }
}
