<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Closure;
use RsDeadlockException;
use RsException;
use RsIpc\Support\BoundHolds;
use RsIpc\Support\Names;
use RsLock;
use RsLockLostException;
use SensitiveParameter;
use Symfony\Component\Lock\BlockingSharedLockStoreInterface;
use Symfony\Component\Lock\BlockingStoreInterface;
use Symfony\Component\Lock\Exception\InvalidTtlException;
use Symfony\Component\Lock\Exception\LockConflictedException;
use Symfony\Component\Lock\Exception\LockStorageException;
use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\Store\ExpiringStoreTrait;

/**
 * A store for Symfony's LockFactory. The holder is a Key, known by a token in its state.
 * As on Symfony's FlockStore, a bound hold ignores the ttl: it lasts while its holder lives.
 */
final class LockStore implements BlockingStoreInterface, BlockingSharedLockStoreInterface
{
    use ExpiringStoreTrait;

    private readonly Backend $backend;

    /**
     * @param Backend|string|null $backend a DSN, by default the INI setting rsipc.backend
     * @param bool $detached holds outlive their process, and a Key can be serialized and released in another
     * @param float $initialTtl of a detached hold, until Symfony sets the lock's own in a second step
     */
    public function __construct(
        #[SensitiveParameter] Backend|string|null $backend = null,
        private readonly bool $detached = false,
        private readonly float $initialTtl = 300.0,
    ) {
        self::checkTtl($initialTtl);
        $this->backend = Backend::of($backend, self::class);
    }

    /** A store of the same locks whose keys can travel. */
    public function detached(): self
    {
        return new self($this->backend, true, $this->initialTtl);
    }

    public function save(Key $key): void
    {
        $this->hold($key, shared: false, wait: false);
    }

    public function saveRead(Key $key): void
    {
        $this->hold($key, shared: true, wait: false);
    }

    public function waitAndSave(Key $key): void
    {
        $this->hold($key, shared: false, wait: true);
    }

    public function waitAndSaveRead(Key $key): void
    {
        $this->hold($key, shared: true, wait: true);
    }

    public function putOffExpiration(Key $key, float $ttl): void
    {
        self::checkTtl($ttl);
        if ($this->detached) {
            $key->reduceLifetime($ttl);
        }
        $refresh = fn (): bool => $this->open($key)->refresh($ttl);
        if (!($this->detached ? $this->attempt($refresh) : $this->exists($key))) {
            throw new LockConflictedException("The \"$key\" lock is not held: it may have expired.");
        }
        $this->checkNotExpired($key);
    }

    public function delete(Key $key): void
    {
        $this->attempt(fn (): bool => $this->detached
            ? $this->find($key)?->release() ?? false
            : BoundHolds::locks()->release($this->id($key)));
    }

    public function exists(Key $key): bool
    {
        return $this->attempt(fn (): bool => $this->find($key)?->isHeld() ?? false);
    }

    private function hold(Key $key, bool $shared, bool $wait): void
    {
        Token::dropInherited($key);
        $hold = fn (): bool => $this->convert($key, $shared, $wait) ?? $this->take($key, $shared, $wait);
        if (!$this->attempt($hold)) {
            throw new LockConflictedException("The \"$key\" lock is held by someone else.");
        }
        if ($this->detached) {
            $key->reduceLifetime($this->initialTtl);
        } else {
            $key->markUnserializable();
            $key->setState($this->id($key), $shared);
        }
        $this->checkNotExpired($key);
    }

    /** Brings the key's hold to the wanted mode. Null when it has none. */
    private function convert(Key $key, bool $shared, bool $wait): ?bool
    {
        // A key without a token has never been saved, which spares the usual case a trip to the back end.
        $lock = $key->hasState(Token::class) ? $this->find($key) : null;
        if (!$lock?->isHeld()) {
            return null;
        }
        // Only a bound key can know its mode: a copy of a detached one may have changed it.
        if (!$this->detached && $key->hasState($this->id($key)) && $key->getState($this->id($key)) === $shared) {
            return true;
        }
        try {
            if ($shared) {
                $lock->downgrade();
            } elseif (!$lock->upgrade($wait ? null : 0.0)) {
                return false;
            }
        } catch (RsLockLostException) {
            return null;
        }
        return !$this->detached || $lock->refresh() ? true : null;
    }

    private function take(Key $key, bool $shared, bool $wait): bool
    {
        $lock = $this->open($key);
        if ($wait) {
            $lock->acquire(shared: $shared);
        } elseif (!$lock->tryAcquire(shared: $shared)) {
            return false;
        }
        if (!$this->detached) {
            BoundHolds::locks()->keep($this->id($key), $lock);
        }
        return true;
    }

    private function find(Key $key): ?RsLock
    {
        if (!$this->detached) {
            return BoundHolds::locks()->find($this->id($key));
        }
        return Token::isDroppedByChild($key) ? null : $this->open($key);
    }

    private function open(Key $key): RsLock
    {
        $name = Names::fit((string) $key, Names::MAX_NAME);
        $ttl = $this->detached ? $this->initialTtl : null;
        return new RsLock($name, $ttl, $this->detached, Token::of($key), $this->backend->reveal());
    }

    private function id(Key $key): string
    {
        return Token::in($this->backend->dsn, $key);
    }

    /** @param Closure(): bool $action */
    private function attempt(Closure $action): bool
    {
        try {
            return $this->backend->attempt($action, LockStorageException::class);
        } catch (RsDeadlockException $cause) {
            throw new LockConflictedException($cause->getMessage(), previous: $cause);
        } catch (RsException $cause) {
            throw new LockStorageException($cause->getMessage(), previous: $cause);
        }
    }

    private static function checkTtl(float $ttl): void
    {
        if (!($ttl > 0)) {
            throw new InvalidTtlException(sprintf('A ttl must be more than 0 seconds, and %g is not.', $ttl));
        }
    }
}
