<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use RsFullException;
use RsIpc\Laravel\Loose;
use RsIpc\Laravel\Room;
use RsSharedTable;
use Throwable;
use TypeError;

/**
 * A table as a cache uses it. It is opened at first use. If it evicts, a write that finds no room even so gives false.
 *
 * @internal
 */
class Table
{
    private ?RsSharedTable $table = null;
    private bool $hasLogged = false;

    public function __construct(protected readonly TableSpec $spec)
    {
    }

    public function open(): RsSharedTable
    {
        return $this->table ??= $this->openWith($this->spec->size, $this->spec->evict);
    }

    public function get(string $key): mixed
    {
        try {
            return ($this->table ?? $this->open())->get($key);
        } catch (Throwable $error) {
            throw $this->spec->blame->annotate($error);
        }
    }

    /**
     * @param list<string> $keys
     * @return array<array-key, mixed>
     */
    public function getMany(array $keys): array
    {
        return $this->run(static fn (RsSharedTable $table): array => $table->getMany($keys));
    }

    /** Seconds left, INF without an expiry, null when absent. */
    public function ttl(string $key): ?float
    {
        return $this->run(static fn (RsSharedTable $table): ?float => $table->ttl($key));
    }

    public function set(string $key, mixed $value, ?float $ttl): bool
    {
        $isStored = $this->write(static function (RsSharedTable $table) use ($key, $value, $ttl): bool {
            $table->set($key, $value, $ttl);
            return true;
        });
        if (!$isStored) {
            // The value that this was to replace is out of date.
            $this->delete($key);
        }
        return $isStored;
    }

    /** @param array<array-key, mixed> $values */
    public function setMany(array $values, ?float $ttl): bool
    {
        $isStored = $this->write(static function (RsSharedTable $table) use ($values, $ttl): bool {
            $table->setMany($values, $ttl);
            return true;
        });
        if ($isStored) {
            return true;
        }
        $set = fn (int|string $key): bool => $this->set((string) $key, $values[$key], $ttl);
        return !in_array(false, array_map($set, array_keys($values)), true);
    }

    public function add(string $key, mixed $value, ?float $ttl): bool
    {
        return $this->write(static fn (RsSharedTable $table): bool => $table->add($key, $value, $ttl));
    }

    /**
     * As on Laravel's Redis store, a numeric string counts as a number, and anything else gives false.
     *
     * @param float|null $ttl for a key that this creates
     */
    public function increment(string $key, int|float $amount, ?float $ttl): int|float|false
    {
        return $this->write(static function (RsSharedTable $table) use ($key, $amount, $ttl): int|float|false {
            while (true) {
                try {
                    return $table->increment($key, $amount, $ttl);
                } catch (TypeError) {
                    $stored = $table->get($key, 0);
                    if (!is_numeric($stored)) {
                        return false;
                    }
                    $table->compareAndSet($key, $stored, Loose::number($stored));
                }
            }
        });
    }

    public function touch(string $key, ?float $ttl): bool
    {
        return $this->write(static fn (RsSharedTable $table): bool => $table->touch($key, $ttl));
    }

    public function delete(string $key): bool
    {
        return $this->run(static fn (RsSharedTable $table): bool => $table->delete($key));
    }

    public function deleteIf(string $key, mixed $expected): bool
    {
        return $this->run(static fn (RsSharedTable $table): bool => $table->compareAndDelete($key, $expected));
    }

    public function clear(): void
    {
        $this->run(static fn (RsSharedTable $table) => $table->clear());
    }

    /**
     * @template T
     * @param Closure(RsSharedTable): T $action one that needs no room
     * @return T
     */
    private function run(Closure $action): mixed
    {
        try {
            return $action($this->open());
        } catch (Throwable $error) {
            throw $this->spec->blame->annotate($error);
        }
    }

    /**
     * @template T
     * @param Closure(RsSharedTable): T $write
     * @return T|false
     */
    public function write(Closure $write): mixed
    {
        try {
            return $this->findRoomFor($write);
        } catch (Throwable $error) {
            $this->spec->blame->annotate($error);
            if (!$error instanceof RsFullException || !$this->spec->evict) {
                throw $error;
            }
            if (!$this->hasLogged) {
                $this->hasLogged = true;
                error_log("rsipc: a value was not stored. {$error->getMessage()}");
            }
            return false;
        }
    }

    /**
     * @template T
     * @param Closure(RsSharedTable): T $write
     * @return T
     */
    protected function findRoomFor(Closure $write): mixed
    {
        $table = $this->table ?? $this->open();
        try {
            return $write($table);
        } catch (RsFullException $full) {
            // The cache of a prefix that comes late has nothing of its own to evict.
            $dsn = $this->spec->backend->dsn();
            return Room::isDivided($dsn) && count($table) === 0 && Room::reclaim($dsn) ? $write($table) : throw $full;
        }
    }

    protected function openWith(int|string|null $size, bool $evict): RsSharedTable
    {
        $spec = $this->spec;
        $dsn = $spec->backend->dsn();
        try {
            return new RsSharedTable($spec->name, $size, $evict, $spec->classes, $dsn->reveal());
        } catch (Throwable $error) {
            throw $spec->blame->annotate($error);
        }
    }
}
