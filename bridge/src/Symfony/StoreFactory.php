<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use Closure;
use InvalidArgumentException;
use SensitiveParameter;
use Symfony\Component\HttpFoundation\Session\Storage\Handler\SessionHandlerFactory;
use Symfony\Component\Lock\Store\StoreFactory as LockStoreFactory;
use Symfony\Component\Semaphore\Store\StoreFactory as SemaphoreStoreFactory;
use ValueError;

/**
 * Stands in front of Symfony's factories. It chooses at run time, when a DSN from the environment is first known.
 *
 * @internal
 */
final class StoreFactory
{
    public function __construct(private readonly Backends $backends)
    {
    }

    public function lock(string $setting, #[SensitiveParameter] object|string $connection): object
    {
        return is_string($connection) && Backends::isOurs($connection)
            ? new LockStore(...$this->holdArguments($setting, $connection))
            : self::delegate($setting, LockStoreFactory::createStore(...), [$connection]);
    }

    public function semaphore(string $setting, #[SensitiveParameter] object|string $connection): object
    {
        return is_string($connection) && Backends::isOurs($connection)
            ? new SemaphoreStore(...$this->holdArguments($setting, $connection))
            : self::delegate($setting, SemaphoreStoreFactory::createStore(...), [$connection]);
    }

    /** @param array<string, mixed> $options */
    public function session(
        string $setting,
        #[SensitiveParameter] object|string $connection,
        array $options = [],
    ): object {
        return is_string($connection) && Backends::isOurs($connection)
            ? new SessionHandler($this->backends->get($connection, $setting))
            : self::delegate($setting, SessionHandlerFactory::createHandler(...), [$connection, $options]);
    }

    /** The same locks, with keys that can be serialized. */
    public static function detach(object $store): object
    {
        return $store instanceof LockStore ? $store->detached() : $store;
    }

    /** @return array{Backend, bool} */
    private function holdArguments(string $setting, #[SensitiveParameter] string $dsn): array
    {
        [$dsn, $options] = Backends::takeOptions($dsn, ['detached']);
        $detached = filter_var($options['detached'] ?? false, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE);
        if (!is_bool($detached) || ($options['detached'] ?? null) === '') {
            throw new ValueError("$setting: write detached=1 or detached=0.");
        }
        return [$this->backends->get($dsn, $setting), $detached];
    }

    /** @param list<mixed> $arguments */
    private static function delegate(string $setting, Closure $factory, #[SensitiveParameter] array $arguments): object
    {
        try {
            /** @var object */
            return $factory(...$arguments);
        } catch (InvalidArgumentException $refusal) {
            if (!is_string($arguments[0] ?? null) || !str_starts_with($refusal->getMessage(), 'Unsupported Conn')) {
                throw $refusal;
            }
            // Not chained, since Symfony's message quotes the password.
            throw new ValueError(
                "$setting: neither Symfony nor rsipc knows this DSN's scheme. Try rsipc://, shm://name or"
                . ' rsipc+redis://host.',
            );
        }
    }
}
