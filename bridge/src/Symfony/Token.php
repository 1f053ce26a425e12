<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Symfony\Component\Lock\Key as LockKey;
use Symfony\Component\Semaphore\Key as SemaphoreKey;

/**
 * What tells one Key from another of the same resource. It travels with a serialized Key.
 *
 * @internal
 */
final class Token
{
    public static function of(LockKey|SemaphoreKey $key): string
    {
        if (!$key->hasState(self::class)) {
            $key->setState(self::class, bin2hex(random_bytes(16)));
        }
        return (string) $key->getState(self::class);
    }

    /** Names the key's hold in one back end, for it can have several. A DSN may have a password, hence the hash. */
    public static function in(string $backend, LockKey|SemaphoreKey $key): string
    {
        return self::of($key) . hash('xxh128', $backend);
    }
}
