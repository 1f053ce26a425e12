<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use Psr\Log\LoggerInterface;
use Psr\SimpleCache\CacheInterface;
use RsSharedTable;

/** PSR-16 over a table, for versions 1 to 3 of psr/simple-cache. Keys and values are the table's own. */
final class SimpleCache implements CacheInterface
{
    private readonly Storage $storage;
    private readonly Rules $rules;

    /** @param LoggerInterface|null $logger is told of failures; by default PHP's error log is */
    public function __construct(RsSharedTable $table, ?LoggerInterface $logger = null)
    {
        $this->storage = new Storage($table, $logger);
        $this->rules = new Rules(SimpleCacheInvalidArgumentException::class);
    }

    public function get(mixed $key, mixed $default = null): mixed
    {
        $hits = $this->storage->read([$this->rules->key($key)]);
        return $hits === [] ? $default : current($hits);
    }

    public function set(mixed $key, mixed $value, mixed $ttl = null): bool
    {
        return $this->storage->write([$this->rules->key($key) => $value], $this->rules->seconds($ttl));
    }

    public function delete(mixed $key): bool
    {
        return $this->storage->delete([$this->rules->key($key)]);
    }

    public function clear(): bool
    {
        return $this->storage->clear();
    }

    /** @return array<array-key, mixed> */
    public function getMultiple(mixed $keys, mixed $default = null): array
    {
        $keys = $this->rules->keys($keys);
        return array_replace(array_fill_keys($keys, $default), $this->storage->read($keys));
    }

    public function setMultiple(mixed $values, mixed $ttl = null): bool
    {
        $checked = [];
        foreach ($this->rules->iterable($values) as $key => $value) {
            // An array turns the key "7" into an integer.
            $checked[$this->rules->key(is_int($key) ? (string) $key : $key)] = $value;
        }
        return $this->storage->write($checked, $this->rules->seconds($ttl));
    }

    public function deleteMultiple(mixed $keys): bool
    {
        return $this->storage->delete($this->rules->keys($keys));
    }

    public function has(mixed $key): bool
    {
        return $this->storage->has($this->rules->key($key));
    }
}
