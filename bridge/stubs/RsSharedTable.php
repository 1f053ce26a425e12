<?php

/**
 * A named map from strings of up to 4,096 bytes to anything serialize() takes. Values come back with
 * their types and bytes unchanged. Each operation on a key is atomic. Callbacks run under no table-wide lock.
 * A $ttl is in seconds, and null never expires.
 *
 * @implements IteratorAggregate<string, mixed>
 */
final class RsSharedTable implements Countable, IteratorAggregate
{
    /**
     * @param string $name 1 to 1,024 bytes
     * @param int|string|null $size the most memory that it may take: bytes, or text such as '64M'. With null it
     *     grows up to the namespace's max_size, or with $evict to a quarter of that. Redis ignores it.
     * @param bool $evict when full, this object's writes drop little-used entries instead of throwing. On Redis they
     *     do so before the server reaches maxmemory.
     * @param list<class-string>|bool $allowedClasses as for unserialize()
     * @param ?string $backend a DSN; null for the INI setting rsipc.backend
     */
    public function __construct(
        string $name,
        int|string|null $size = null,
        bool $evict = false,
        array|bool $allowedClasses = true,
        #[SensitiveParameter] ?string $backend = null,
    ) {
    }

    /** A long array or string is decoded only a few times while it is unchanged: see rsipc.read_cache_size. */
    public function get(string $key, mixed $default = null): mixed
    {
    }

    /**
     * Absent keys are left out. Redis takes one round trip per server.
     *
     * @param array<string|int> $keys
     * @return array<array-key, mixed>
     */
    public function getMany(array $keys): array
    {
    }

    public function has(string $key): bool
    {
    }

    /** @throws RsFullException */
    public function set(string $key, mixed $value, ?float $ttl = null): void
    {
    }

    /**
     * Atomic for each key, not as a whole. Redis takes one round trip per server.
     *
     * @param array<array-key, mixed> $values by key
     * @throws RsFullException
     */
    public function setMany(array $values, ?float $ttl = null): void
    {
    }

    /**
     * Sets only an absent key.
     *
     * @throws RsFullException
     */
    public function add(string $key, mixed $value, ?float $ttl = null): bool
    {
    }

    public function delete(string $key): bool
    {
    }

    /** Gets and deletes: one caller receives the value. */
    public function pull(string $key, mixed $default = null): mixed
    {
    }

    /**
     * Adds to a number, or to $field of an array, and gives the sum. What is absent counts as 0.
     * $ttl applies only when this creates the key: otherwise the expiry stays.
     */
    public function increment(string $key, int|float $by = 1, ?float $ttl = null, ?string $field = null): int|float
    {
    }

    /** Replaces a present value that is === $expected (objects: that serializes alike). The expiry stays. */
    public function compareAndSet(string $key, mixed $expected, mixed $value): bool
    {
    }

    /** Deletes a present value that is === $expected, as for compareAndSet(). */
    public function compareAndDelete(string $key, mixed $expected): bool
    {
    }

    /**
     * Stores and gives $callback($current ?? null), with no lost update. It may run more than once.
     * A $ttl restarts the expiry; null leaves it. In shared memory, writers that keep overtaking it
     * are made to wait, each for up to a second.
     *
     * @template T
     * @param callable(mixed): T $callback
     * @return T
     * @throws RsTimeoutException when other writes overtake every try for the DSN's timeout
     */
    public function update(string $key, callable $callback, ?float $ttl = null): mixed
    {
    }

    /**
     * Gets, or computes and stores. One process computes while the others wait; if it dies, another takes over.
     *
     * @param callable(): mixed $callback
     * @throws RsTimeoutException|RsDeadlockException
     */
    public function remember(string $key, callable $callback, ?float $ttl = null, ?float $timeout = null): mixed
    {
    }

    /** Restarts the expiry, or removes it with null. False when the key is absent. */
    public function touch(string $key, ?float $ttl): bool
    {
    }

    /** Seconds left, INF without an expiry, null when absent. */
    public function ttl(string $key): ?float
    {
    }

    /** With a prefix, each key goes atomically, but not all at once. */
    public function clear(string $prefix = ''): void
    {
    }

    /**
     * The keys that start with $prefix, as getIterator() gives them. Decodes no value.
     *
     * @return Iterator<int, string>
     */
    public function keys(string $prefix = ''): Iterator
    {
    }

    /** @return int<0, max> */
    public function count(): int
    {
    }

    /**
     * Under concurrent writes and deletes, each key that is present throughout comes exactly once.
     *
     * @return Iterator<string, mixed>
     */
    public function getIterator(): Iterator
    {
    }

    /**
     * size is what is allocated now, and used runs from 0 to limit. What a back end cannot know is null.
     *
     * @return array{
     *     entries: int, size: ?int, used: ?int, evictions: ?int, maxValueSize: int, limit: ?int, hits: ?int,
     *     misses: ?int
     * }
     */
    public function stats(): array
    {
    }

    /** Frees the memory. Objects that are still open go on with a new, empty table. */
    public function destroy(): void
    {
    }
}
