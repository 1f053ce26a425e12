<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/** @internal What the manager knows of one live worker. Times are seconds on the monotonic clock. */
final class WorkerProcess
{
    /** The id of the job in hand. */
    public ?string $job = null;
    /** INF between jobs. */
    public float $jobStartedAt = INF;
    public bool $hasWorked = false;
    /** Why the manager killed it. */
    public ?string $killedBecause = null;

    private string $unread = '';

    /** @param int $failedStarts how many of its predecessors in a row ended without taking a job */
    public function __construct(
        public readonly Fork $fork,
        public readonly float $startedAt,
        public readonly int $failedStarts,
    ) {
        stream_set_blocking($fork->socket, false);
    }

    /** Takes in what the worker has said, in the form that Worker describes. */
    public function listen(float $now): void
    {
        $lines = explode("\n", $this->unread . (string) stream_get_contents($this->fork->socket));
        $this->unread = array_pop($lines);
        foreach ($lines as $line) {
            $this->hasWorked = true;
            $this->job = $line === '' ? null : rawurldecode($line);
            $this->jobStartedAt = $line === '' ? INF : $now;
        }
    }

    public function kill(string $because): void
    {
        $this->killedBecause ??= $because;
        $this->jobStartedAt = INF;
        $this->fork->kill();
    }

    /** Says how it ended, given its status from waitpid. Null when it simply left between jobs. */
    public function describeEnd(int $status): ?string
    {
        $code = pcntl_wifexited($status) ? (int) pcntl_wexitstatus($status) : null;
        if ($code === 0 && $this->job === null) {
            return null;
        }
        $how = match (true) {
            $code !== null => "exited with status $code",
            $this->killedBecause !== null => 'was killed',
            default => 'died of signal ' . (int) pcntl_wtermsig($status),
        };
        return "worker {$this->fork->pid} $how"
            . ($this->job === null ? '' : " during job $this->job")
            . ($this->killedBecause === null ? '' : ": $this->killedBecause");
    }
}
