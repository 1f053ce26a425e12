<?php

declare(strict_types=1);

/** @return list<array<string, mixed>> rows that are long enough for the read cache */
function rowsOf(int|string $edition, int $count = 20): array
{
    $row = fn (int $id) => ['name' => "row $id of $edition", 'id' => $id, 'tags' => ['a', "b$id"], 'none' => []];
    return array_map($row, range(1, $count));
}

/**
 * Where the first string in $value is from, as its reference count shows.
 *
 * @param array<array-key, mixed> $value
 * @return 'decoded'|'counted'|'immutable'
 */
function originOf(array $value): string
{
    ob_start();
    debug_zval_dump($value);
    preg_match('/string\(\d+\) "[^"]*+" (\S+)/', ob_get_clean(), $match);
    return ['interned' => 'immutable', 'refcount(1)' => 'decoded'][$match[1]] ?? 'counted';
}

/** Reads a key until the read cache has it, which must be as $origin. */
function keptValue(RsSharedTable $table, string $key, string $origin = 'immutable'): mixed
{
    for ($i = 0; $i < 17; $i++) {
        $value = $table->get($key);
    }
    assertSame($origin, originOf([$table->get($key)]), "the origin of $key");
    return $value;
}

/** Lends and outdates so many values that for the rest of this request the read cache keeps counted ones. */
function outdateManyValues(string $dsn): void
{
    $table = new RsSharedTable('outdated', backend: $dsn);
    for ($edition = 0; $edition < 3; $edition++) {
        $table->set('key', [str_repeat('x', 1 << 20), $edition]);
        for ($reads = 0; $reads < 4 << 4 * $edition; $reads++) {
            $table->get('key');
        }
    }
    $table->set('key', rowsOf(0));
    keptValue($table, 'key', 'counted');
}
