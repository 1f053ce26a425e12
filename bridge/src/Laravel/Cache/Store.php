<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Cache\TaggableStore;
use Illuminate\Cache\TagSet;
use Illuminate\Contracts\Cache\LockProvider;
use RsIpc\Laravel\Loose;
use RsIpc\Support\Names;
use RsSharedTable;
use TypeError;

/** Entries in an RsSharedTable, and locks beside it. */
class Store extends TaggableStore implements LockProvider
{
    private ?RsSharedTable $table = null;

    /**
     * @internal
     * @param Closure(): RsSharedTable $openTable called at first use, so that a store used for locks costs no table
     */
    public function __construct(
        private readonly Closure $openTable,
        public readonly Locks $locks,
        private readonly string $prefix,
    ) {
    }

    /** The table that holds the entries, under their own keys. */
    public function table(): RsSharedTable
    {
        return $this->table ??= ($this->openTable)();
    }

    public function get(mixed $key): mixed
    {
        return $this->table()->get(self::key($key));
    }

    /** @return array<array-key, mixed> */
    public function many(array $keys): array
    {
        $found = $this->table()->getMany(array_map(self::key(...), array_values($keys)));
        $values = [];
        foreach (array_map(strval(...), $keys) as $key) {
            $values[$key] = $found[self::key($key)] ?? null;
        }
        return $values;
    }

    public function put(mixed $key, mixed $value, mixed $seconds): bool
    {
        $this->table()->set(self::key($key), $value, self::ttl($seconds));
        return true;
    }

    public function putMany(array $values, mixed $seconds): bool
    {
        $keys = array_map(self::key(...), array_keys($values));
        $this->table()->setMany(array_combine($keys, $values), self::ttl($seconds));
        return true;
    }

    public function add(mixed $key, mixed $value, mixed $seconds): bool
    {
        return $this->table()->add(self::key($key), $value, self::ttl($seconds));
    }

    public function forever(mixed $key, mixed $value): bool
    {
        $this->table()->set(self::key($key), $value);
        return true;
    }

    /**
     * @return int|float|false
     * @mago-expect analysis:incompatible-return-type (floats work, as on Laravel's array store)
     */
    public function increment(mixed $key, mixed $value = 1): int|float|false
    {
        return $this->addTo(self::key($key), Loose::number($value));
    }

    /**
     * @return int|float|false
     * @mago-expect analysis:incompatible-return-type (floats work, as on Laravel's array store)
     */
    public function decrement(mixed $key, mixed $value = 1): int|float|false
    {
        return $this->addTo(self::key($key), -Loose::number($value));
    }

    public function touch(mixed $key, mixed $seconds): bool
    {
        return $this->table()->touch(self::key($key), self::ttl($seconds));
    }

    public function forget(mixed $key): bool
    {
        return $this->table()->delete(self::key($key));
    }

    public function flush(): bool
    {
        $this->table()->clear();
        return true;
    }

    public function tags(mixed $names): TaggedCache
    {
        return new TaggedCache($this, new TagSet($this, is_array($names) ? $names : func_get_args()));
    }

    public function getPrefix(): string
    {
        return $this->prefix;
    }

    public function lock(mixed $name, mixed $seconds = 0, mixed $owner = null): Lock
    {
        return $this->locks->lock((string) $name, Loose::number($seconds), $owner === null ? null : (string) $owner);
    }

    public function restoreLock(mixed $name, mixed $owner): Lock
    {
        return $this->lock($name, 0, $owner);
    }

    /** As on Laravel's Redis store, a numeric string counts as a number, and anything else gives false. */
    private function addTo(string $key, int|float $amount): int|float|false
    {
        $table = $this->table();
        while (true) {
            try {
                return $table->increment($key, $amount);
            } catch (TypeError) {
                $stored = $table->get($key, 0);
                if (!is_numeric($stored)) {
                    return false;
                }
                $table->compareAndSet($key, $stored, Loose::number($stored));
            }
        }
    }

    private static function key(mixed $key): string
    {
        return Names::fit((string) $key, Names::MAX_KEY);
    }

    private static function ttl(mixed $seconds): float
    {
        $ttl = Loose::number($seconds);
        // As on Laravel's Redis store, where none at all is a second too.
        return $ttl > 0 ? $ttl : 1.0;
    }
}
