<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/** @internal What a worker is doing, and since when on the monotonic clock. */
final class Activity
{
    public const STARTING = 'starting';
    /** Waiting for a job or a turn, or for the back end to take an answer. Only this is not timed. */
    public const WAITING = 'waiting';
    public const WORKING = 'working';
    /** Running the destructors of what a job returned or threw. */
    public const CLEANING_UP = 'cleaning up';
    /** Running shutdown functions and destructors. */
    public const LEAVING = 'leaving';

    /** @param ?string $job the id of the job in hand */
    public function __construct(
        public readonly string $phase,
        public readonly float $since,
        public readonly bool $hasWorked = false,
        public readonly ?string $job = null,
    ) {
    }
}
