<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use LimitIterator;
use RsFullException;
use RsSharedTable;

// One process gets and sets each of $count keys in turn. APCu is given all that the table holds.
$besideApcu = static function (
    string $work,
    RsSharedTable $table,
    int $count,
    mixed $value,
    float $get = 1.5,
    float $set = 2,
): Generator {
    $keys = array_map(static fn (int $i): string => "user:$i", range(1, $count));
    apcu_clear_cache();
    $table->setMany(array_fill_keys($keys, $value));
    apcu_store(array_fill_keys($keys, $value) + iterator_to_array($table));
    assertSame(count($table), (apcu_cache_info(true) ?: [])['num_entries'] ?? 0, 'entries in APCu');
    yield Measure::speed(
        "get $work",
        static function (int $n) use ($table, $keys): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    $table->get($key);
                }
            }
        },
        'apcu_fetch',
        static function (int $n) use ($keys): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    apcu_fetch($key);
                }
            }
        },
        Target::times($get),
    )->per($count);
    yield Measure::speed(
        "set $work",
        static function (int $n) use ($table, $keys, $value): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    $table->set($key, $value);
                }
            }
        },
        'apcu_store',
        static function (int $n) use ($keys, $value): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    apcu_store($key, $value);
                }
            }
        },
        Target::times($set),
    )->per($count);
};

/** Instructions leave cache misses out. */
$instructionsOfPair = static function (int $count): float {
    $pairs = static fn (int $n, string $dsn): Closure
        => static function () use ($n, $dsn, $count): void {
            $table = new RsSharedTable('t', backend: $dsn);
            $value = str_repeat('x', 100);
            for ($i = 0; $i < $count + $n; $i++) {
                $table->set($key = 'user:' . (100_000 + $i % $count), $value);
                $table->get($key);
            }
        };
    return (Measure::instructions($pairs(81_920, shmDsn())) - Measure::instructions($pairs(0, shmDsn()))) / 81_920;
};

$entriesThatFit = static function (RsSharedTable $table, string $value): int {
    try {
        for ($i = 0; $i < PHP_INT_MAX; $i++) {
            $table->set("other:$i", $value);
        }
    } catch (RsFullException) {
    }
    return count($table);
};

return static function () use ($besideApcu, $instructionsOfPair, $entriesThatFit): Generator {
    $dsn = shmDsn();
    $string = str_repeat('x', 100);
    $row = ['id' => 123_456, 'name' => 'Ada Lovelace', 'score' => 98.5];
    yield from $besideApcu('100 B', new RsSharedTable('strings', backend: $dsn), 8192, $string);
    yield from $besideApcu('a row of three fields', new RsSharedTable('rows', backend: $dsn), 8192, $row);
    yield from $besideApcu('100 B, ten times the keys', new RsSharedTable('many', backend: $dsn), 81_920, $string);
    yield from $besideApcu('16 kB', new RsSharedTable('pages', backend: $dsn), 16, str_repeat('x', 16_384), 1, 6);
    $list = array_map(static fn (int $id): array => ['id' => $id, 'name' => "User $id"] + $row, range(1, 200));
    $rows = new RsSharedTable('lists', backend: $dsn);
    yield from $besideApcu('an array of 200 rows', $rows, 1, $list, 30, 1);
    ini_set('rsipc.read_cache_size', '0');
    yield from new LimitIterator($besideApcu('200 rows, without the read cache', $rows, 1, $list), 0, 1);
    ini_restore('rsipc.read_cache_size');
    $growth = 100 * ($instructionsOfPair(81_920) / $instructionsOfPair(8192) - 1);
    yield new Row('  growth in instructions', Unit::Percent, $growth, Target::atMost(5));

    $table = new RsSharedTable('full', 8 << 20, backend: $dsn);
    $room = $entriesThatFit($table, $string);
    yield new Row('entries of 100 B in 8 MiB', Unit::Count, $room, Target::atLeast(42_000));
    for ($i = 0; $i < $room / 10 + 8192; $i++) {
        $table->delete("other:$i");
    }
    yield from $besideApcu('100 B, 90% full', $table, 8192, $string);

    $calls = systemCallsOf(static function () use ($dsn): void {
        (new RsSharedTable('strings', backend: $dsn))->get('user:1');
        traced(static function () use ($dsn): void {
            for ($i = 0; $i < 100_000; $i++) {
                new RsSharedTable('strings', backend: $dsn);
            }
        });
    });
    yield new Row('system calls to open a table again', Unit::Count, count($calls), Target::atMost(0));

    /** @var int $descriptors */
    $descriptors = spawn(static function (): int {
        foreach (range(1, 50) as $namespace) {
            $dsn = shmDsn();
            canAcquire($dsn, 'job');
            foreach (range(1, 20) as $name) {
                (new RsSharedTable("t$name", 64 << 10, backend: $dsn))->set('key', 1);
            }
        }
        return openDescriptors();
    })->result();
    yield new Row('descriptors after 50 namespaces of 20 tables', Unit::Count, $descriptors, Target::atMost(256));
    apcu_clear_cache();
};
