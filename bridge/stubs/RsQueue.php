<?php

/**
 * A first-in, first-out work queue with at-least-once delivery. A popped job is its worker's for as long as the
 * RsJob and its process live. When they end unanswered it returns: at once the first time, then with back-off.
 */
final class RsQueue
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param ?int $maxAttempts deliveries before a job that this object pushes has failed for good; null for no limit
     * @param float $keep seconds for which such a job is remembered once done; less when a full queue needs the room
     * @param int $size bytes of shared memory, from 64 KiB to 64 GiB. A smaller queue is grown. Redis ignores it.
     * @param list<class-string>|bool $allowedClasses as for unserialize()
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     */
    public function __construct(
        string $name,
        ?int $maxAttempts = 3,
        float $keep = 3600.0,
        int $size = 8388608,
        array|bool $allowedClasses = true,
        #[SensitiveParameter] ?string $backend = null,
    ) {
    }

    /**
     * Gives the job's id. With an $id that the queue still knows, it adds nothing, so a retry is safe.
     *
     * @param ?string $id 1 to 255 bytes; null for a random one
     * @throws RsFullException
     */
    public function push(mixed $payload, float $delay = 0.0, ?string $id = null): string
    {
    }

    /** Null on timeout, and after stop(). With $ttl, the job is taken from a worker silent for that long. */
    public function pop(?float $timeout = null, ?float $ttl = null): ?RsJob
    {
    }

    /**
     * As pop(), from the first of these queues that has a job. They share one back end.
     *
     * @param list<RsQueue> $queues
     */
    public static function popAny(array $queues, ?float $timeout = null, ?float $ttl = null): ?RsJob
    {
    }

    /**
     * Calls $handler for job after job. Unless it answers the job itself, what it returns is acknowledged as the
     * result, and what it throws is recorded, and the job retried with back-off. Gives the number handled.
     *
     * @param callable(RsJob): mixed $handler
     */
    public function consume(
        callable $handler,
        ?int $maxJobs = null,
        ?float $idleTimeout = null,
        ?float $ttl = null,
    ): int {
    }

    /**
     * For signal handlers: this object's consume() returns after the job in hand, and a waiting pop() gives null.
     * When neither is under way, the next one ends at once.
     */
    public function stop(): void
    {
    }

    /**
     * Null for an id that the queue does not know.
     *
     * @return ?array{
     *     state: 'delayed'|'ready'|'running'|'done'|'failed',
     *     attempts: int,
     *     progress: float,
     *     message: ?string,
     *     result: mixed,
     *     error: ?string,
     * }
     */
    public function status(string $id): ?array
    {
    }

    /**
     * Gives the job's result. An unknown id, or a result that there was no room to keep, is an RsException.
     *
     * @throws RsTimeoutException|RsJobFailedException|RsException
     */
    public function await(string $id, ?float $timeout = null): mixed
    {
    }

    /** @return array{ready: int, delayed: int, running: int, failed: int, oldestReadyAt: ?float} */
    public function counts(): array
    {
    }

    /**
     * Failed jobs stay until they are requeued or forgotten. A payload that cannot be decoded is given as null.
     *
     * @return array<array-key, array{payload: mixed, error: ?string}> by id, the first to fail first
     */
    public function failed(int $limit = 100): array
    {
    }

    /** Makes a failed job ready, with all its attempts. False for any other. */
    public function requeue(string $id): bool
    {
    }

    /** Removes a job that is not running. */
    public function forget(string $id): bool
    {
    }

    /** Removes every job, and gives how many were ready, delayed or running. */
    public function clear(): int
    {
    }

    /** Frees the memory. Objects that are still open go on with a new, empty queue. */
    public function destroy(): void
    {
    }
}
