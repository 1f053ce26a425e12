<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/** @internal A worker's side of its mailbox. Only the worker's stack may keep it: see the destructor. */
final class Reporter
{
    private readonly int $pid;
    private bool $hasWorked = false;
    private ?string $job = null;

    public function __construct(private readonly Mailbox $mailbox)
    {
        $this->pid = posix_getpid();
    }

    /** An exit() skips `finally`, but frees the stack before any shutdown function runs. */
    public function __destruct()
    {
        if ($this->job === null) {
            $this->enter(Activity::LEAVING);
        }
    }

    public function enter(string $phase, ?string $job = null): void
    {
        // A job's own forks are not the worker.
        if (posix_getpid() === $this->pid) {
            $this->job = $job;
            $this->hasWorked = $this->hasWorked || $job !== null;
            $this->mailbox->post(new Activity($phase, Clock::now(), $this->hasWorked, $job));
        }
    }
}
