<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use Closure;
use RsJob;
use Throwable;

/** @internal Gives the pool's events to the user's logger, one line each. */
final class Log
{
    /** @param ?Closure(string): mixed $sink null for error_log() */
    public function __construct(private readonly ?Closure $sink)
    {
    }

    public function write(string $event): void
    {
        // Job ids and exception messages must not forge lines or drive a terminal.
        ($this->sink ?? error_log(...))('rsipc pool: ' . addcslashes($event, "\0..\37\177"));
    }

    /** The extension writes these to the error log itself. */
    public function thrownByJob(RsJob $job, Throwable $thrown): void
    {
        if ($this->sink !== null) {
            $this->thrown("job {$job->id()} threw on attempt {$job->attempts()}", $thrown);
        }
    }

    public function thrown(string $event, Throwable $thrown): void
    {
        $where = "{$thrown->getFile()}:{$thrown->getLine()}";
        $this->write("$event: " . get_debug_type($thrown) . ": {$thrown->getMessage()} in $where");
    }
}
