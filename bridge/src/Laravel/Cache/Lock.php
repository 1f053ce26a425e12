<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\Lock as BaseLock;
use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\LockTimeoutException;
use RsDeadlockException;
use RsException;
use RsIpc\Laravel\Loose;
use RsIpc\Support\BoundHolds;
use RsIpc\Support\Dsn;
use RsIpc\Support\Names;
use RsLock;
use RsTimeoutException;
use SensitiveParameter;
use Throwable;

/**
 * What Cache::lock() gives. Like Laravel's own, it is only a name and an owner: any object with both has the hold.
 *
 * A hold is detached, because another process may be the one to release it, unless that is known not to happen:
 * round a callback, or when the lock was made as bound.
 */
final class Lock extends BaseLock
{
    /** The owner as the back end knows it. */
    private readonly string $token;
    /** The process that took a bound hold through this object. */
    private ?int $boundTo = null;

    /** @internal */
    public function __construct(
        string $name,
        private readonly int|float $ttl,
        ?string $owner,
        private readonly bool $bound,
        private readonly Dsn $backend,
    ) {
        parent::__construct($name, (int) ceil($ttl), $owner ?? bin2hex(random_bytes(12)));
        $this->token = Names::fit($this->owner, Names::MAX_OWNER);
    }

    /**
     * A lock that is passed to a job names its store, since the DSN may have a password.
     *
     * @return array<string, mixed>
     */
    public function __serialize(): array
    {
        $store = (new StoreFactory(Container::getInstance()))->nameOf($this->backend);
        return ['name' => $this->name, 'ttl' => $this->ttl, 'owner' => $this->owner, 'bound' => $this->bound]
            + ['store' => $store];
    }

    /** @param array<string, mixed> $data */
    public function __unserialize(#[SensitiveParameter] array $data): void
    {
        // A queued job may have the first format: the properties under their mangled names, with the DSN.
        $data = array_combine(str_replace(["\0*\0", "\0" . self::class . "\0"], '', array_keys($data)), $data);
        $backend = isset($data['store'])
            ? (new StoreFactory(Container::getInstance()))->backendOf((string) $data['store'])
            : Dsn::from((string) $data['backend']);
        $ttl = Loose::number($data['ttl']);
        $this->__construct((string) $data['name'], $ttl, (string) $data['owner'], $data['bound'] === true, $backend);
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
        // A forked child that leaves through its parent's `finally` has nothing to release.
        if ($this->boundTo !== null && $this->boundTo !== getmypid()) {
            return false;
        }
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

    /** @internal The owner that has it now, or an empty string. */
    public function holder(): string
    {
        return $this->detached()->holders()[0]['owner'] ?? '';
    }

    protected function getCurrentOwner(): string
    {
        return $this->holder();
    }

    /** Without $patience it tries once. With it, it holds or throws. */
    private function take(bool $bound, ?float $patience = null): bool
    {
        // A new object each time, since an RsLock that holds takes a second acquire for a mistake.
        $ttl = $this->ttl > 0 ? $this->ttl : null;
        $lock = new RsLock($this->name, $ttl, !$bound, $this->token, $this->backend->reveal());
        if ($patience !== null) {
            $lock->acquire($patience);
        } elseif (!$lock->tryAcquire()) {
            return false;
        }
        $this->boundTo = $bound ? (int) getmypid() : null;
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
        return new RsLock($this->name, null, true, $this->token, $this->backend->reveal());
    }

    private function id(): string
    {
        return serialize([$this->backend->id, $this->name, $this->token]);
    }
}
