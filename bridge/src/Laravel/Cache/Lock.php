<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\Lock as BaseLock;
use Illuminate\Contracts\Cache\LockTimeoutException;
use RsDeadlockException;
use RsException;
use RsIpc\Laravel\Loose;
use RsIpc\Support\BoundHolds;
use RsIpc\Support\Names;
use RsLock;
use RsTimeoutException;
use Throwable;

/**
 * What Cache::lock() gives. Like Laravel's own, it is only a name and an owner: any object with both has the hold.
 *
 * A hold is detached, because another process may be the one to release it, unless that is known not to happen:
 * round a callback, or when the lock was made as bound.
 */
final class Lock extends BaseLock
{
    /** Locks that Laravel releases in the process that took them. */
    public const BOUND_PREFIXES = ['laravel-queue-overlap:', 'session:', 'framework/command-'];

    /** The owner as the back end knows it. */
    private readonly string $token;

    /** @internal */
    public function __construct(
        string $name,
        private readonly int|float $ttl,
        ?string $owner,
        private readonly bool $bound,
        private readonly string $backend,
    ) {
        parent::__construct($name, (int) ceil($ttl), $owner ?? bin2hex(random_bytes(12)));
        $this->token = Names::fit($this->owner, Names::MAX_OWNER);
    }

    public function acquire(): bool
    {
        return $this->take($this->bound);
    }

    public function get(mixed $callback = null): mixed
    {
        if (!is_callable($callback)) {
            return $this->acquire();
        }
        return $this->take(bound: true) ? $this->releaseAfter($callback) : false;
    }

    /** @throws LockTimeoutException */
    public function block(mixed $seconds, mixed $callback = null): mixed
    {
        try {
            $this->take($this->bound || is_callable($callback), max(0, Loose::number($seconds)));
        } catch (RsTimeoutException | RsDeadlockException $cause) {
            throw new LockTimeoutException($cause->getMessage(), previous: $cause);
        }
        return is_callable($callback) ? $this->releaseAfter($callback) : true;
    }

    public function release(): bool
    {
        return BoundHolds::locks()->release($this->id()) || $this->detached()->release();
    }

    public function forceRelease(): void
    {
        $this->detached()->forceRelease();
    }

    /** Restarts the expiry, by default with the lock's own seconds. Zero removes it. */
    public function refresh(mixed $seconds = null): bool
    {
        $ttl = Loose::number($seconds ?? $this->ttl);
        $ttl = $ttl > 0 ? $ttl : INF;
        return BoundHolds::locks()->find($this->id())?->refresh($ttl) || $this->detached()->refresh($ttl);
    }

    public function isLocked(): bool
    {
        return $this->detached()->isLocked();
    }

    public function isOwnedByCurrentProcess(): bool
    {
        return $this->isOwnedBy($this->owner);
    }

    public function isOwnedBy(mixed $owner): bool
    {
        return is_scalar($owner) && in_array(
            Names::fit((string) $owner, Names::MAX_OWNER),
            array_column($this->detached()->holders(), 'owner'),
            true,
        );
    }

    protected function getCurrentOwner(): string
    {
        return $this->detached()->holders()[0]['owner'] ?? '';
    }

    /** Without $patience it tries once. With it, it holds or throws. */
    private function take(bool $bound, ?float $patience = null): bool
    {
        // A new object each time, since an RsLock that holds takes a second acquire for a mistake.
        $lock = new RsLock($this->name, $this->ttl > 0 ? $this->ttl : null, !$bound, $this->token, $this->backend);
        if ($patience !== null) {
            $lock->acquire($patience);
        } elseif (!$lock->tryAcquire()) {
            return false;
        }
        if ($bound) {
            BoundHolds::locks()->keep($this->id(), $lock);
        }
        return true;
    }

    private function releaseAfter(callable $callback): mixed
    {
        $failure = null;
        try {
            return $callback();
        } catch (Throwable $failure) {
            throw $failure;
        } finally {
            try {
                $this->release();
            } catch (RsException $error) {
                throw $failure ?? $error;
            }
        }
    }

    private function detached(): RsLock
    {
        return new RsLock($this->name, null, true, $this->token, $this->backend);
    }

    private function id(): string
    {
        return serialize([$this->backend, $this->name, $this->token]);
    }
}
