<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsIpc\Support\Callers;
use RsIpc\Support\Dsn;
use Symfony\Component\Lock\Key as LockKey;
use Symfony\Component\Semaphore\Key as SemaphoreKey;
use WeakMap;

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
        self::users()[$key] ??= (int) getmypid();
        return (string) $key->getState(self::class);
    }

    /** Before an acquire: a forked child is its parent's rival, though it has a copy of the same key. */
    public static function dropInherited(LockKey|SemaphoreKey $key): void
    {
        if (self::isInherited($key)) {
            $key->removeState(self::class);
            self::users()->offsetUnset($key);
        }
    }

    /** Symfony releases in destructors, which run in a forked child too. An explicit release is a hand-over. */
    public static function isDroppedByChild(LockKey|SemaphoreKey $key): bool
    {
        return self::isInherited($key) && Callers::includeDestructor();
    }

    /** Names the key's hold in one back end, for it can have several. */
    public static function in(Dsn $backend, LockKey|SemaphoreKey $key): string
    {
        return self::of($key) . "@$backend->id";
    }

    private static function isInherited(LockKey|SemaphoreKey $key): bool
    {
        return (self::users()[$key] ?? getmypid()) !== getmypid();
    }

    /** @return WeakMap<object, int> the process that first used each key object */
    private static function users(): WeakMap
    {
        /** @var WeakMap<object, int> $users */
        static $users = new WeakMap();
        return $users;
    }
}
