<?php

declare(strict_types=1);

namespace RsIpc\Cache;

use Generator;
use Psr\Cache\CacheItemInterface;
use Psr\Cache\CacheItemPoolInterface;
use Psr\Log\LoggerInterface;
use RsSharedTable;

/** PSR-6 over a table, for versions 1 to 3 of psr/cache. Keys and values are the table's own. */
final class ItemPool implements CacheItemPoolInterface
{
    private readonly Storage $storage;
    private readonly Rules $rules;
    private bool $areDeferredSaved = true;

    /** @param LoggerInterface|null $logger is told of failures; by default PHP's error log is */
    public function __construct(RsSharedTable $table, ?LoggerInterface $logger = null)
    {
        $this->storage = new Storage($table, $logger);
        $this->rules = new Rules(InvalidArgumentException::class);
    }

    public function getItem(mixed $key): Item
    {
        $key = $this->rules->key($key);
        return self::item($key, $this->storage->read([$key]));
    }

    /**
     * @param array<array-key, mixed> $keys
     * @return iterable<string, Item>
     */
    public function getItems(array $keys = []): iterable
    {
        $keys = array_values(array_unique($this->rules->keys($keys)));
        $hits = $this->storage->read($keys);
        $items = array_combine($keys, array_map(static fn (string $key): Item => self::item($key, $hits), $keys));
        // Callers index the result, so it is an array unless that would turn a key such as "7" into an integer.
        return array_keys($items) === $keys ? $items : self::byKey($items);
    }

    public function hasItem(mixed $key): bool
    {
        return $this->storage->has($this->rules->key($key));
    }

    public function clear(): bool
    {
        return $this->storage->clear();
    }

    public function deleteItem(mixed $key): bool
    {
        return $this->deleteItems([$key]);
    }

    /** @param array<array-key, mixed> $keys */
    public function deleteItems(array $keys): bool
    {
        return $this->storage->delete($this->rules->keys($keys));
    }

    public function save(CacheItemInterface $item): bool
    {
        return $item instanceof Item && $this->storage->write([$item->getKey() => $item->get()], $item->ttl());
    }

    /** PSR-6 lets a pool save at once, and then a killed process loses nothing. */
    public function saveDeferred(CacheItemInterface $item): bool
    {
        $isSaved = $this->save($item);
        $this->areDeferredSaved = $this->areDeferredSaved && $isSaved;
        return $isSaved;
    }

    public function commit(): bool
    {
        [$areSaved, $this->areDeferredSaved] = [$this->areDeferredSaved, true];
        return $areSaved;
    }

    /** @param array<array-key, mixed> $hits */
    private static function item(string $key, array $hits): Item
    {
        return new Item($key, array_key_exists($key, $hits), $hits[$key] ?? null);
    }

    /**
     * @param array<array-key, Item> $items
     * @return Generator<string, Item>
     */
    private static function byKey(array $items): Generator
    {
        foreach ($items as $item) {
            yield $item->getKey() => $item;
        }
    }
}
