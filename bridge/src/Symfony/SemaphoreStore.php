<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsIpc\Support\BoundHolds;
use RsIpc\Support\Dsn;
use RsIpc\Support\Extension;
use RsIpc\Support\Names;
use RsSemaphore;
use SensitiveParameter;
use Symfony\Component\Semaphore\Exception\InvalidArgumentException;
use Symfony\Component\Semaphore\Exception\SemaphoreAcquiringException;
use Symfony\Component\Semaphore\Exception\SemaphoreExpiredException;
use Symfony\Component\Semaphore\Key;
use Symfony\Component\Semaphore\PersistingStoreInterface;

/**
 * A store for Symfony's SemaphoreFactory, which itself wraps what a failing back end throws.
 * A bound hold ignores the ttl: it lasts while its holder lives.
 */
final class SemaphoreStore implements PersistingStoreInterface
{
    private readonly Dsn $backend;

    /**
     * @param string|null $backend a DSN, by default the INI setting rsipc.backend
     * @param bool $detached holds outlive their process, and a Key can be serialized and released in another
     */
    public function __construct(#[SensitiveParameter] ?string $backend = null, private readonly bool $detached = false)
    {
        Extension::ensureLoaded(self::class);
        $this->backend = Dsn::from($backend);
    }

    public function save(Key $key, float $ttlInSecond): void
    {
        $ttl = self::ttl($ttlInSecond);
        Token::dropInherited($key);
        if ($key->hasState(Token::class) && $this->prolong($key, $ttl)) {
            return;
        }
        $semaphore = $this->open($key, $this->detached ? $ttl : null);
        if (!$semaphore->tryAcquire(permits: $key->getWeight())) {
            throw new SemaphoreAcquiringException($key, 'too few permits are free');
        }
        if (!$this->detached) {
            $id = Token::in($this->backend, $key);
            BoundHolds::semaphores()->keep($id, $semaphore);
            // Makes serialize() refuse the key, which would hold nothing in another process.
            $key->setState($id, $semaphore);
        }
    }

    public function putOffExpiration(Key $key, float $ttlInSecond): void
    {
        if (!$this->prolong($key, self::ttl($ttlInSecond))) {
            throw new SemaphoreExpiredException($key, 'this key holds no permits');
        }
    }

    public function delete(Key $key): void
    {
        if ($this->detached) {
            $this->find($key)?->release();
        } else {
            BoundHolds::semaphores()->release(Token::in($this->backend, $key));
        }
    }

    public function exists(Key $key): bool
    {
        return $this->find($key)?->isHeld() ?? false;
    }

    private function prolong(Key $key, ?float $ttl): bool
    {
        return $this->detached ? $this->open($key)->refresh($ttl ?? INF) : $this->exists($key);
    }

    private function find(Key $key): ?RsSemaphore
    {
        if (!$this->detached) {
            return BoundHolds::semaphores()->find(Token::in($this->backend, $key));
        }
        return Token::isDroppedByChild($key) ? null : $this->open($key);
    }

    private function open(Key $key, ?float $ttl = null): RsSemaphore
    {
        $name = Names::fit((string) $key, Names::MAX_NAME);
        $backend = $this->backend->reveal();
        return new RsSemaphore($name, $key->getLimit(), $ttl, $this->detached, Token::of($key), $backend);
    }

    /** Symfony has no null here, so zero stands for no expiry. */
    private static function ttl(float $seconds): ?float
    {
        if (!($seconds >= 0)) {
            throw new InvalidArgumentException(sprintf('A ttl must be 0 or more seconds, and %g is not.', $seconds));
        }
        return $seconds > 0 ? $seconds : null;
    }
}
