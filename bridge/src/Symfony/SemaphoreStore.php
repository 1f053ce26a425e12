<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use ReflectionProperty;
use RsIpc\Support\BoundHolds;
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
    private readonly Backend $backend;

    /**
     * @param Backend|string|null $backend a DSN, by default the INI setting rsipc.backend
     * @param bool $detached holds outlive their process, and a Key can be serialized and released in another
     */
    public function __construct(
        #[SensitiveParameter] Backend|string|null $backend = null,
        private readonly bool $detached = false,
    ) {
        $this->backend = Backend::of($backend, self::class);
    }

    public function save(Key $key, float $ttlInSecond): void
    {
        $ttl = self::ttl($ttlInSecond);
        Token::dropInherited($key);
        $isHeld = $key->hasState(Token::class) && $this->prolong($key, $ttl);
        if (!$isHeld && !$this->backend->attempt(fn (): bool => $this->take($key, $ttl))) {
            throw new SemaphoreAcquiringException($key, 'too few permits are free');
        }
        if ($ttl === null) {
            // Symfony goes on to reduce the key's lifetime to the ttl, and so calls it expired at once. Both that and
            // isExpired() are comparisons, which NAN fails. Key is final, and offers no other way.
            (new ReflectionProperty(Key::class, 'expiringTime'))->setValue($key, NAN);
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
        $this->backend->attempt(fn (): ?bool => $this->detached
            ? $this->find($key)?->release()
            : BoundHolds::semaphores()->release(Token::in($this->backend->dsn, $key)));
    }

    public function exists(Key $key): bool
    {
        return $this->backend->attempt(fn (): bool => $this->find($key)?->isHeld() ?? false);
    }

    private function take(Key $key, ?float $ttl): bool
    {
        $semaphore = $this->open($key, $this->detached ? $ttl : null);
        if (!$semaphore->tryAcquire(permits: $key->getWeight())) {
            return false;
        }
        if (!$this->detached) {
            $id = Token::in($this->backend->dsn, $key);
            BoundHolds::semaphores()->keep($id, $semaphore);
            // Makes serialize() refuse the key, which would hold nothing in another process.
            $key->setState($id, $semaphore);
        }
        return true;
    }

    private function prolong(Key $key, ?float $ttl): bool
    {
        return $this->detached
            ? $this->backend->attempt(fn (): bool => $this->open($key)->refresh($ttl ?? INF))
            : $this->exists($key);
    }

    private function find(Key $key): ?RsSemaphore
    {
        if (!$this->detached) {
            return BoundHolds::semaphores()->find(Token::in($this->backend->dsn, $key));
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
