<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsSharedTable;

/** @internal A table's keys by prefix. They have no order, so this reads a sample and offers longer prefixes. */
final class KeyBrowser
{
    private const MOST_READ = 10_000;
    private const MOST_KEYS = 50;
    private const MOST_PREFIXES = 30;
    private const SEPARATORS = ':/.|_-';

    public function __construct(private readonly RsSharedTable $table)
    {
    }

    /** @return array<string, mixed> */
    public function list(string $prefix): array
    {
        $budget = new Budget();
        $keys = [];
        $isWhole = true;
        foreach ($this->table->keys($prefix) as $key) {
            if (count($keys) === self::MOST_READ || ($keys !== [] && $budget->isSpent())) {
                $isWhole = false;
                break;
            }
            $keys[] = $key;
        }
        sort($keys, SORT_STRING);
        return [
            'found' => count($keys),
            'isWhole' => $isWhole,
            'prefixes' => self::longerPrefixes($keys),
            'keys' => array_map($this->describe(...), array_slice($keys, 0, self::MOST_KEYS)),
        ];
    }

    /** @return array<string, mixed> */
    public function entry(string $key): array
    {
        $found = $this->table->getMany([$key]) ?: throw new Refusal(404, 'That key has gone.');
        return ['value' => Preview::of(reset($found))] + $this->describe($key);
    }

    /** @return array<string, mixed> */
    private function describe(string $key): array
    {
        $ttl = $this->table->ttl($key);
        return ['name' => Display::name($key), 'ttl' => $ttl === INF ? null : $ttl ?? 0];
    }

    /**
     * Each reaches to the first separator after what all the keys share.
     *
     * @param list<string> $keys sorted
     * @return list<array{name: array{text: string, ref: string}, keys: int}>
     */
    private static function longerPrefixes(array $keys): array
    {
        $shared = strspn(($keys[0] ?? '') ^ ($keys[count($keys) - 1] ?? ''), "\0");
        $counts = [];
        foreach ($keys as $key) {
            $length = $shared + strcspn($key, self::SEPARATORS, $shared) + 1;
            if ($length <= strlen($key)) {
                $prefix = substr($key, 0, $length);
                $counts[$prefix] = ($counts[$prefix] ?? 0) + 1;
            }
        }
        arsort($counts);
        $prefixes = [];
        foreach (array_slice($counts, 0, self::MOST_PREFIXES, true) as $prefix => $count) {
            if ($count > 1) {
                $prefixes[] = ['name' => Display::name($prefix), 'keys' => $count];
            }
        }
        return $prefixes;
    }
}
