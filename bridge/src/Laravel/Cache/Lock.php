<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Cache\Lock as BaseLock;
use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\LockTimeoutException;
use RsDeadlockException;
use RsException;
use RsFullException;
use RsIpc\Laravel\Blame;
use RsIpc\Laravel\Loose;
use RsIpc\Laravel\Room;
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
        private readonly string $setting,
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
            : null;
        $this->__construct(
            (string) $data['name'],
            Loose::number($data['ttl']),
            (string) $data['owner'],
            $data['bound'] === true,
            $backend?->dsn() ?? Dsn::from((string) $data['backend']),
            $backend->setting ?? "the job's payload",
        );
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
        return $this->run(fn (RsLock $lock): bool => BoundHolds::locks()->release($this->id()) || $lock->release());
    }

    public function forceRelease(): void
    {
        $this->run(static fn (RsLock $lock): bool => $lock->forceRelease());
    }

    /** Restarts the expiry, by default with the lock's own seconds. Zero removes it. */
    public function refresh(mixed $seconds = null): bool
    {
        $ttl = Loose::number($seconds ?? $this->ttl);
        $ttl = $ttl > 0 ? $ttl : INF;
        $bound = BoundHolds::locks()->find($this->id());
        return $this->run(static fn (RsLock $lock): bool => $bound?->refresh($ttl) || $lock->refresh($ttl));
    }

    public function isLocked(): bool
    {
        return $this->run(static fn (RsLock $lock): bool => $lock->isLocked());
    }

    public function isOwnedByCurrentProcess(): bool
    {
        return $this->isOwnedBy($this->owner);
    }

    /** As in Laravel, a lock that nobody holds is owned by null. */
    public function isOwnedBy(mixed $owner): bool
    {
        $owners = array_column($this->holders(), 'owner');
        return $owner === null
            ? $owners === []
            : is_scalar($owner) && in_array(Names::fit((string) $owner, Names::MAX_OWNER), $owners, true);
    }

    /** @internal The owner that has it now, or an empty string. */
    public function holder(): string
    {
        return $this->holders()[0]['owner'] ?? '';
    }

    /**
     * @internal
     * @return list<array{owner: ?string, ttl: ?float, ...}>
     */
    public function holders(): array
    {
        return $this->run(static fn (RsLock $lock): array => $lock->holders());
    }

    protected function getCurrentOwner(): string
    {
        return $this->holder();
    }

    /** Without $patience it tries once. With it, it holds or throws. */
    private function take(bool $bound, ?float $patience = null): bool
    {
        try {
            // A new object each time, since an RsLock that holds takes a second acquire for a mistake.
            $ttl = $this->ttl > 0 ? $this->ttl : null;
            $lock = new RsLock($this->name, $ttl, !$bound, $this->token, $this->backend->reveal());
            if ($patience !== null) {
                $lock->acquire($patience);
            } elseif (!$lock->tryAcquire()) {
                return false;
            }
        } catch (Throwable $error) {
            return $error instanceof RsFullException && Room::reclaim($this->backend)
                ? $this->take($bound, $patience)
                : throw (new Blame($this->setting))->annotate($error);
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

    /**
     * @template T
     * @param Closure(RsLock): T $action gets a detached lock of this name and owner
     * @return T
     */
    private function run(Closure $action): mixed
    {
        try {
            return $action(new RsLock($this->name, null, true, $this->token, $this->backend->reveal()));
        } catch (Throwable $error) {
            throw (new Blame($this->setting))->annotate($error);
        }
    }

    private function id(): string
    {
        return serialize([$this->backend->id, $this->name, $this->token]);
    }
}
