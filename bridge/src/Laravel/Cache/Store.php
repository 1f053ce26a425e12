<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Cache\TaggableStore;
use Illuminate\Contracts\Cache\LockProvider;
use RsIpc\Laravel\Loose;
use RsIpc\Laravel\Queue\DispatchLock;
use RsIpc\Support\Names;
use RsSharedTable;

/** Entries in an RsSharedTable, and locks beside it. What Laravel itself relies on has tables of its own. */
class Store extends TaggableStore implements LockProvider
{
    private const SIGNALS = 'illuminate:';
    /** These belong with the values that they describe. */
    private const NOT_SIGNALS = 'illuminate:cache:';
    private const EXCEPTION_COUNTERS = 'job-exceptions:';

    /** In the copy that a TaggedCache has. */
    private ?TagSet $tags = null;
    /** @var array{string, float}|null the key and ttl of the last add(), until the next write */
    private ?array $added = null;

    /**
     * @internal
     * @param Table $counters the rate limiter's, and the worker's count of each job's exceptions
     * @param Table $signals queue:restart, queue:pause, maintenance mode and the like
     */
    public function __construct(
        private Table $entries,
        private readonly Table $counters,
        private readonly Table $signals,
        public readonly Locks $locks,
        private readonly string $prefix,
    ) {
    }

    /** The table that holds the entries, under their own keys. */
    public function table(): RsSharedTable
    {
        return $this->entries->open();
    }

    /** @internal This store with all its entries among the counters. */
    public function forCounters(): static
    {
        $store = clone $this;
        $store->entries = $this->counters;
        return $store;
    }

    public function get(mixed $key): mixed
    {
        $key = self::key($key);
        return $this->tableOf($key)->get($key);
    }

    /** @return array<array-key, mixed> */
    public function many(array $keys): array
    {
        $found = $this->entries->getMany(array_values(array_filter(
            array_map(self::key(...), $keys),
            $this->isOrdinary(...),
        )));
        $values = [];
        foreach (array_map(strval(...), $keys) as $key) {
            $values[$key] = $this->isOrdinary($key) ? $found[self::key($key)] ?? null : $this->get($key);
        }
        return $values;
    }

    public function put(mixed $key, mixed $value, mixed $seconds): bool
    {
        return $this->set(self::key($key), $value, self::ttl($seconds));
    }

    public function putMany(array $values, mixed $seconds): bool
    {
        [$ordinary, $ttl, $isStored] = [[], self::ttl($seconds), true];
        foreach ($values as $key => $value) {
            $key = self::key($key);
            if ($this->tags === null && $this->isOrdinary($key)) {
                $ordinary[$key] = $value;
            } else {
                $isStored = $this->set($key, $value, $ttl) && $isStored;
            }
        }
        $this->added = null;
        return $this->entries->setMany($ordinary, $ttl) && $isStored;
    }

    public function add(mixed $key, mixed $value, mixed $seconds): bool
    {
        [$key, $ttl] = [self::key($key), self::ttl($seconds)];
        $isAdded = $this->write($key, $ttl, fn (): bool => $this->tableOf($key)->add($key, $value, $ttl));
        $this->added = [$key, $ttl];
        return $isAdded;
    }

    public function forever(mixed $key, mixed $value): bool
    {
        return $this->set(self::key($key), $value, null);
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
        [$key, $ttl] = [self::key($key), self::ttl($seconds)];
        return $this->write($key, $ttl, fn (): bool => $this->tableOf($key)->touch($key, $ttl));
    }

    public function forget(mixed $key): bool
    {
        $key = self::key($key);
        $this->added = null;
        $this->tags?->untrack($key);
        return $this->tableOf($key)->delete($key);
    }

    public function flush(): bool
    {
        $this->added = null;
        $this->entries->clear();
        $this->counters->clear();
        $this->signals->clear();
        return true;
    }

    public function tags(mixed $names): TaggedCache
    {
        $store = clone $this;
        $store->tags = new TagSet($this, is_array($names) ? $names : func_get_args(), $this->entries);
        return new TaggedCache($store, $store->tags);
    }

    public function getPrefix(): string
    {
        return $this->prefix;
    }

    public function lock(mixed $name, mixed $seconds = 0, mixed $owner = null): Lock
    {
        [$name, $seconds] = [(string) $name, Loose::number($seconds)];
        return $owner === null
            ? DispatchLock::intercept($this->locks, $name, $seconds) ?? $this->locks->lock($name, $seconds)
            : $this->locks->lock($name, $seconds, (string) $owner);
    }

    public function restoreLock(mixed $name, mixed $owner): Lock
    {
        return $this->lock($name, 0, $owner);
    }

    private function set(string $key, mixed $value, ?float $ttl): bool
    {
        $table = $this->tableOf($key);
        // During a deploy, workers that run the first release of these drivers watch for their restart there.
        $isSignal = $table !== $this->entries && $table === $this->signals;
        if ($isSignal && $this->locks->backend->configured->hasScheme('redis')) {
            $this->entries->set($key, $value, $ttl);
        }
        return $this->write($key, $ttl, static fn (): bool => $table->set($key, $value, $ttl));
    }

    /** A counter is made by add() and then increment(). If it expires or is evicted in between, it keeps its ttl. */
    private function addTo(string $key, int|float $amount): int|float|false
    {
        $table = $this->tableOf($key);
        $ttl = $this->added !== null && $this->added[0] === $key ? $this->added[1] : null;
        $left = $this->tags === null ? null : $table->ttl($key) ?? $ttl;
        return $this->write($key, $left, static fn () => $table->increment($key, $amount, $ttl));
    }

    /**
     * @template T
     * @param Closure(): T $write
     * @return T|false
     */
    private function write(string $key, ?float $ttl, Closure $write): mixed
    {
        $this->added = null;
        return $this->tags === null ? $write() : $this->tags->track($key, $ttl, $write);
    }

    private function tableOf(string $key): Table
    {
        return match (true) {
            str_starts_with($key, self::SIGNALS) && !str_starts_with($key, self::NOT_SIGNALS) => $this->signals,
            str_starts_with($key, self::EXCEPTION_COUNTERS) => $this->counters,
            default => $this->entries,
        };
    }

    private function isOrdinary(string $key): bool
    {
        return $this->tableOf($key) === $this->entries;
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
