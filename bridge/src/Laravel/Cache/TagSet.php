<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Cache\TagSet as BaseTagSet;
use RsFullException;
use RsIpc\Support\Names;

/**
 * Laravel's tags: an entry's key starts with a hash of its tags' ids, and a flush gives a tag a new id. That only
 * hides the entries. Here it also deletes them.
 */
final class TagSet extends BaseTagSet
{
    /** @var list<string> as the key that was made last has them */
    private array $ids = [];

    /**
     * @internal
     * @param array<array-key, mixed> $names
     */
    public function __construct(Store $store, array $names, private readonly Table $table)
    {
        parent::__construct($store, $names);
    }

    /** Of two processes that are first to use a tag, both get one id. */
    public function tagId(mixed $name): string
    {
        $key = $this->keyOf($name);
        $id = $this->table->get($key);
        if ($id === null) {
            $id = self::newId();
            $id = $this->table->add($key, $id, null) ? $id : $this->table->get($key) ?? $id;
        }
        return (string) $id;
    }

    public function resetTag(mixed $name): string
    {
        $this->flushTag($name);
        return $this->tagId($name);
    }

    /** The id is noted before it is dropped, so that the next flush finishes one that was killed. */
    public function flushTag(mixed $name): void
    {
        [$key, $note] = [$this->keyOf($name), $this->keyOf($name, ':flushing')];
        $index = new TagIndex($this->table);
        [$unfinished, $id] = [$this->table->get($note), $this->table->get($key)];
        if ($unfinished !== null && $unfinished !== $id) {
            $index->free((string) $unfinished);
        }
        if ($id !== null) {
            try {
                $this->table->set($note, $id, null);
            } catch (RsFullException) {
                // A full store that does not evict must still be able to flush.
            }
            // If it has changed, another flush has done this one's work.
            $this->table->deleteIf($key, $id);
            $index->free((string) $id);
        }
        if ($id !== null || $unfinished !== null) {
            $this->table->deleteIf($note, $id ?? $unfinished);
        }
    }

    /**
     * Lists the key before $write runs, so that no kill leaves an entry that a flush would miss.
     *
     * @internal
     * @template T
     * @param Closure(): T $write
     * @return T|false
     */
    public function track(string $key, ?float $ttl, Closure $write): mixed
    {
        if (!$this->covers($key)) {
            return $write();
        }
        [$ids, $index] = [$this->ids, new TagIndex($this->table)];
        if (!$index->add($key, $ids, $ttl)) {
            $this->table->delete($key);
            return false;
        }
        $result = $write();
        // A flush since the key was made may have been through the index already.
        if ($this->tagIds() !== $ids) {
            $this->table->delete($key);
            $index->remove($key, $ids);
        }
        return $result;
    }

    /** @internal Comes before the delete: a write in between is then deleted, and not left unlisted. */
    public function untrack(string $key): void
    {
        if ($this->covers($key)) {
            (new TagIndex($this->table))->remove($key, $this->ids);
        }
    }

    /** @return list<string> */
    protected function tagIds(): array
    {
        return $this->ids = array_values(array_map(strval(...), parent::tagIds()));
    }

    private function covers(string $key): bool
    {
        return str_starts_with($key, sha1(implode('|', $this->ids)) . ':');
    }

    private function keyOf(mixed $name, string $suffix = ''): string
    {
        return Names::fit($this->tagKey((string) $name) . $suffix, Names::MAX_KEY);
    }

    private static function newId(): string
    {
        return bin2hex(random_bytes(11));
    }
}
