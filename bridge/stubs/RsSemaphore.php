<?php

/**
 * At most $limit permits at once. An object has one hold, which lives as an RsLock's does.
 * Each caller is judged by its own $limit, so a deploy can change it (on sysv, only while nobody uses it).
 */
final class RsSemaphore
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param ?float $ttl seconds after which a hold ends unless it is refreshed; null for never
     * @param bool $detached whether a hold outlives this object and its process
     * @param ?string $owner 1 to 255 bytes; null for a random one
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     */
    public function __construct(
        string $name,
        int $limit = 1,
        ?float $ttl = null,
        bool $detached = false,
        ?string $owner = null,
        #[SensitiveParameter] ?string $backend = null,
    ) {
    }

    /**
     * Waits for up to $timeout seconds: null is for ever, and 0 tries once.
     *
     * @throws RsTimeoutException|RsDeadlockException
     */
    public function acquire(?float $timeout = null, int $permits = 1): void
    {
    }

    /** As acquire(), but gives false where that throws RsTimeoutException or RsDeadlockException. */
    public function tryAcquire(float $timeout = 0.0, int $permits = 1): bool
    {
    }

    /** False when there was no hold, or it had already ended. Never frees someone else's. */
    public function release(): bool
    {
    }

    /**
     * Acquires, calls $callback($this), releases whatever happens, and gives its result.
     *
     * @template T
     * @param callable(RsSemaphore): T $callback
     * @return T
     * @throws RsLockLostException when the hold was lost before the callback returned
     */
    public function synchronized(callable $callback, ?float $timeout = null, int $permits = 1): mixed
    {
    }

    /** Restarts the expiry with $ttl, else with the constructor's. INF removes it. False when not held. */
    public function refresh(?float $ttl = null): bool
    {
    }

    /** Whether this object's hold still stands, as the back end sees it. */
    public function isHeld(): bool
    {
    }

    /** The token that was given, else a random one. */
    public function owner(): string
    {
    }

    /** How many permits a caller with this limit could take now. */
    public function available(): int
    {
    }
}
