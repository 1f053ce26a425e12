<?php

/**
 * A work queue with at-least-once delivery, first in, first out within each priority. A popped job is its worker's
 * for as long as the RsJob and its process live. When they end unanswered it returns: at once the first time, then
 * with back-off.
 */
final class RsQueue
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param ?int $maxAttempts deliveries before a job that this object pushes has failed for good; null for no limit
     * @param float $keep seconds for which such a job is remembered once done, with its id and result
     * @param int|string|null $size bytes in use, or text such as '64M', at which this object's pushes are refused.
     *     From 64 KiB to 64 GiB; null leaves only the back end's limit.
     * @param list<class-string>|bool $allowedClasses as for unserialize()
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     * @param ?list<int|float|numeric-string> $backoff seconds before such a job is retried after its handler's first
     *     exception, its second, and so on. 1 to 100 delays; the last repeats. Null is 0.5 s, doubled up to 5 minutes.
     */
    public function __construct(
        string $name,
        ?int $maxAttempts = 3,
        float $keep = 3600.0,
        int|string|null $size = null,
        array|bool $allowedClasses = true,
        #[SensitiveParameter] ?string $backend = null,
        ?array $backoff = null,
    ) {
    }

    /**
     * Gives the job's id. With an $id that the queue still knows, it adds nothing, so a retry is safe.
     *
     * @param ?string $id 1 to 255 bytes; null for a random one. A broker needs status= for any other.
     * @param int $priority from -100 to 100. Higher goes first, and equal ones stay in order.
     * @param ?string $group 1 to 255 bytes. The jobs of a group run one at a time, in the order of their pushes. One
     *     that is delayed or awaits a retry holds back the rest of its group; one that has failed for good does not.
     * @throws RsFullException
     */
    public function push(
        mixed $payload,
        float $delay = 0.0,
        ?string $id = null,
        int $priority = 0,
        ?string $group = null,
    ): string {
    }

    /**
     * As push() with an id, but says whether the job was new.
     *
     * @throws RsFullException
     */
    public function add(string $id, mixed $payload, float $delay = 0.0, int $priority = 0, ?string $group = null): bool
    {
    }

    /**
     * Adds all or none, even if the process is killed. Ids that the queue knows are skipped.
     *
     * @param array<mixed> $payloads at most 50,000, and 64 MiB together. A string key is that job's id. A job with an
     *     integer key, which PHP also makes of "7", gets a random one.
     * @return list<string> the ids, in order
     * @throws RsFullException
     */
    public function pushMany(array $payloads, float $delay = 0.0, int $priority = 0, ?string $group = null): array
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
     * result, and what it throws is logged and recorded, and the job retried with back-off. Gives the number handled.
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
     * As consume(), with each job from the first of these queues that has one. A stop() on any of them ends it.
     *
     * @param list<RsQueue> $queues on one back end
     * @param callable(RsJob): mixed $handler
     */
    public static function consumeAny(
        array $queues,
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
     * Null for an id that the queue does not know. There is a trace while the error is a handler's exception.
     *
     * @return ?array{
     *     state: 'delayed'|'ready'|'running'|'done'|'failed',
     *     attempts: int,
     *     progress: float,
     *     message: ?string,
     *     result: mixed,
     *     error: ?string,
     *     trace?: string,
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

    /**
     * A job that its group holds back counts as delayed. What a broker does not tell is null.
     *
     * @return array{ready: int, delayed: ?int, running: ?int, failed: ?int, oldestReadyAt: ?float}
     */
    public function counts(): array
    {
    }

    /**
     * As counts(), with the bytes allocated, used and allowed, and totals since the queue was created or cleared.
     * The two times are sums over all deliveries, in seconds.
     *
     * @return array{
     *     ready: int,
     *     delayed: int,
     *     running: int,
     *     failed: int,
     *     oldestReadyAt: ?float,
     *     paused: bool,
     *     size: int,
     *     used: int,
     *     limit: ?int,
     *     pushed: int,
     *     started: int,
     *     done: int,
     *     retried: int,
     *     failures: int,
     *     waitTime: float,
     *     runTime: float,
     * }
     */
    public function stats(): array
    {
    }

    /**
     * A page of the jobs in one state, the next to run first. A value that cannot be decoded is given as null, and
     * so is a done job's payload.
     *
     * @param 'delayed'|'ready'|'running'|'done'|'failed' $state
     * @param ?string $after the cursor of the last job seen; good even if that job has gone
     * @return list<array{
     *     state: 'delayed'|'ready'|'running'|'done'|'failed',
     *     attempts: int,
     *     progress: float,
     *     message: ?string,
     *     result: mixed,
     *     error: ?string,
     *     trace?: string,
     *     id: string,
     *     cursor: string,
     *     payload: mixed,
     *     priority: int,
     *     group: ?string,
     *     pushedAt: ?float,
     *     dueAt: ?float,
     *     worker: ?string,
     * }>
     */
    public function jobs(string $state, int $limit = 100, ?string $after = null): array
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

    /** Puts a failed job at the end of the queue and of its group, with all its attempts. False for any other. */
    public function requeue(string $id): bool
    {
    }

    /**
     * Fails a job that has not ended, with the error "cancelled". Its worker's next progress() or answer throws
     * RsLockLostException. Until that worker has let go, the job's group waits, and a job of a group can be neither
     * requeued nor forgotten.
     */
    public function cancel(string $id): bool
    {
    }

    /** Removes a job that is not running. */
    public function forget(string $id): bool
    {
    }

    /** No process gets a job until resume(). Pushes go on, and running jobs finish. */
    public function pause(): void
    {
    }

    public function resume(): void
    {
    }

    /** Removes every job, and gives how many were ready, delayed or running. A pause stays. */
    public function clear(): int
    {
    }

    /** Frees the memory. Objects that are still open go on with a new, empty queue. */
    public function destroy(): void
    {
    }
}
