<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/** @internal What the manager knows of one live worker. Times are seconds on the monotonic clock. */
final class WorkerProcess
{
    /** Whether it is to leave after the job in hand. */
    public bool $isDismissed = false;

    /** Why the manager killed it. */
    private ?string $killedBecause = null;

    /** @param int $failedStarts how many of its predecessors in a row ended without taking a job */
    public function __construct(
        public readonly Fork $fork,
        public readonly Mailbox $mailbox,
        public readonly float $startedAt,
        public readonly int $failedStarts,
    ) {
    }

    /** When the activity that counts against the time limit began. INF when there is none. */
    public function busySince(): float
    {
        $activity = $this->mailbox->read();
        return $activity->phase === Activity::WAITING || $this->killedBecause !== null ? INF : $activity->since;
    }

    public function kill(string $because): void
    {
        $this->killedBecause ??= $because;
        $this->fork->kill();
    }

    /** Says how it ended, given its status from waitpid. Null when it simply left between jobs. */
    public function describeEnd(int $status): ?string
    {
        $activity = $this->mailbox->read();
        $code = pcntl_wifexited($status) ? (int) pcntl_wexitstatus($status) : null;
        if ($code === 0 && $activity->job === null) {
            return null;
        }
        $how = match (true) {
            $code !== null => "exited with status $code",
            $this->killedBecause !== null => 'was killed',
            default => 'died of signal ' . (int) pcntl_wtermsig($status),
        };
        $when = match (true) {
            $activity->job !== null => " during job $activity->job",
            $this->killedBecause !== null => " while $activity->phase",
            default => '',
        };
        return "worker {$this->fork->pid} $how$when" . ($this->killedBecause === null ? '' : ": $this->killedBecause");
    }
}
