<?php

/**
 * A named lock, exclusive or shared. It is not re-entrant: two objects exclude each other, even in
 * one process, and acquiring on an object that holds or is waiting is an Error. A clone holds nothing.
 *
 * A bound hold, the default, ends at release(), or when the object is destroyed, the request ends or
 * the process dies. So acquiring one on a temporary object is an Error.
 *
 * A detached hold outlives both. Any detached RsLock with its name and owner can refresh and release it.
 */
final class RsLock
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
    public function acquire(?float $timeout = null, bool $shared = false): void
    {
    }

    /** As acquire(), but gives false where that throws RsTimeoutException or RsDeadlockException. */
    public function tryAcquire(float $timeout = 0.0, bool $shared = false): bool
    {
    }

    /**
     * Makes a shared hold exclusive without letting go. False on timeout, or at once when another
     * holder is already upgrading; the shared hold then stands.
     */
    public function upgrade(?float $timeout = null): bool
    {
    }

    /** Makes an exclusive hold shared without letting go. */
    public function downgrade(): void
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
     * @param callable(RsLock): T $callback
     * @return T
     * @throws RsLockLostException when the hold was lost before the callback returned
     */
    public function synchronized(callable $callback, ?float $timeout = null, bool $shared = false): mixed
    {
    }

    /**
     * The same for several locks: all or none, and no deadlock whatever order callers list them in.
     * One deadline covers all, and a lock listed twice is taken once.
     *
     * @template T
     * @param list<RsLock> $locks
     * @param callable(): T $callback
     * @return T
     */
    public static function synchronizedAll(array $locks, callable $callback, ?float $timeout = null): mixed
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

    /**
     * Seconds for which this hold's lease is sure to last, even if Redis is never reached again. 0 once it has run
     * out or was found ended. Null when there is no lease: no hold, a detached one, or another back end.
     *
     * It never blocks, and leaves out a ttl. While it is called often, the lease is renewed twice a second.
     */
    public function leaseLeft(): ?float
    {
    }

    /** Whether anyone holds the lock. */
    public function isLocked(): bool
    {
    }

    /** The token that was given, else a random one. */
    public function owner(): string
    {
    }

    /**
     * This exclusive hold's fencing token: higher than any that an earlier hold of the name was given,
     * also after a reboot or a failover as long as the wall clock has not gone back.
     *
     * @throws RsLockLostException
     */
    public function fence(): int
    {
    }

    /** Whether the previous exclusive holder was killed or hit a fatal error. Null where that cannot be known. */
    public function wasAbandoned(): ?bool
    {
    }

    /** Ends every hold on the name, whoever has it. False when there was none. */
    public function forceRelease(): bool
    {
    }

    /**
     * Null stands for what the back end cannot know. Times are seconds; ttl is what is left.
     *
     * @return list<array{
     *     owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float
     * }>
     */
    public function holders(): array
    {
    }
}
