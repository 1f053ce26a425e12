<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use RsSharedTable;

/**
 * The keys of each tag, so that a flush can delete them without a scan of the table.
 *
 * A tag's index is a digital search tree whose nodes are entries of the same table. A key is listed in the first node
 * with room on the path that its hash spells, and never moves, so each change is one atomic update of a small value.
 * If a node is evicted, the entries under it are left to be evicted too.
 *
 * @internal
 * @psalm-type Listing = array{int, list<string>} until when the entry can exist, and the ids of all its tags
 * @psalm-type Node = array{keys: array<string, Listing>, children: array<array-key, true>}
 */
final class TagIndex
{
    private const EMPTY = ['keys' => [], 'children' => []];
    private const KEYS_PER_NODE = 16;
    /** Seconds by which the clocks of two machines may differ. */
    private const SKEW = 60;

    public function __construct(private readonly Table $table)
    {
    }

    /**
     * False when there was no room.
     *
     * @param list<string> $ids
     */
    public function add(string $key, array $ids, ?float $ttl): bool
    {
        $after = static fn (int $times): int
            => $ttl === null || $ttl > 1e9 ? PHP_INT_MAX : time() + $times * ((int) $ttl + self::SKEW);
        // Twice as long as needed, so that a key which is written often is seldom listed anew.
        [$needed, $listing] = [$after(1), [$after(2), $ids]];
        foreach ($ids as $id) {
            if (!$this->insert(self::root($id), $key, $needed, $listing)) {
                return false;
            }
        }
        return true;
    }

    /** @param array<string> $ids */
    public function remove(string $key, array $ids): void
    {
        foreach ($ids as $id) {
            $name = self::root($id);
            foreach (self::path($key) as $digit) {
                $node = $this->read($name);
                if (isset($node['keys'][$key])) {
                    $this->unlist($name, $key);
                }
                if (!isset($node['children'][$digit])) {
                    break;
                }
                $name .= $digit;
            }
        }
    }

    /** Deletes a tag's entries, and its index. */
    public function free(string $id): void
    {
        $this->freeNode(self::root($id), $id);
    }

    /** A node goes after all that it leads to, so the next flush finishes one that was killed. */
    private function freeNode(string $name, string $id): void
    {
        $node = $this->read($name);
        foreach (array_keys($node['children'] ?? []) as $digit) {
            $this->freeNode("$name$digit", $id);
        }
        foreach ($node['keys'] ?? [] as $key => [, $ids]) {
            $this->table->delete($key);
            $this->remove($key, array_diff($ids, [$id]));
        }
        if ($node !== null) {
            $this->table->deleteIf($name, $node);
        }
    }

    /** @param Listing $listing */
    private function insert(string $name, string $key, int $needed, array $listing): bool
    {
        foreach (self::path($key) as $digit) {
            $node = $this->read($name) ?? self::EMPTY;
            if (($node['keys'][$key][0] ?? 0) >= $needed) {
                return true;
            }
            $change = static fn (mixed $node): array => self::with($node, $key, $listing, $digit);
            // A node that is full and leads on already is only passed through.
            if ($change($node) !== $node) {
                $node = $this->table->write(static fn (RsSharedTable $table): array => $table->update($name, $change));
            }
            if ($node === false || isset($node['keys'][$key])) {
                return $node !== false;
            }
            $name .= $digit;
        }
        return false;
    }

    private function unlist(string $name, string $key): void
    {
        $this->table->write(static function (RsSharedTable $table) use ($name, $key): void {
            do {
                /** @var Node $old */
                $old = $table->get($name, self::EMPTY);
                $new = ['keys' => array_diff_key($old['keys'], [$key => true])] + $old;
            } while (
                $new !== $old
                && !($new === self::EMPTY
                    ? $table->compareAndDelete($name, $old)
                    : $table->compareAndSet($name, $old, $new))
            );
        });
    }

    /**
     * The node without what has expired, and with either the key or the way on to a child.
     *
     * @param Listing $listing
     * @return Node
     */
    private static function with(mixed $stored, string $key, array $listing, string $digit): array
    {
        /** @var Node $node */
        $node = $stored ?? self::EMPTY;
        $now = time();
        $node['keys'] = array_filter($node['keys'], static fn (array $other): bool => $other[0] > $now);
        if (isset($node['keys'][$key]) || count($node['keys']) < self::KEYS_PER_NODE) {
            $node['keys'][$key] = [max($listing[0], $node['keys'][$key][0] ?? 0), $listing[1]];
        } else {
            $node['children'][$digit] = true;
        }
        return $node;
    }

    /** @return Node|null */
    private function read(string $name): ?array
    {
        /** @var Node|null */
        return $this->table->get($name);
    }

    /** @return list<string> */
    private static function path(string $key): array
    {
        return str_split(hash('xxh128', $key));
    }

    private static function root(string $id): string
    {
        return "tag:$id:index:";
    }
}
