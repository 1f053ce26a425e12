<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsSharedTable;

// Close to Zipf's law: the key of rank r is drawn in proportion to 1 / r.
$skewedKeys = /** @return list<string> */ static function (int $keys, int $draws): array {
    mt_srand(1);
    $draw = static fn (): string => 'user:' . (int) ($keys ** (mt_rand() / mt_getrandmax()));
    return array_map($draw, range(1, $draws));
};

$contended = static function (int $percentOfReads) use ($skewedKeys): Generator {
    $value = str_repeat('x', 100);
    $keys = $skewedKeys(8192, 65_536);
    $reads = array_map(static fn (): bool => mt_rand(1, 100) <= $percentOfReads, $keys);
    $table = new RsSharedTable('t', backend: shmDsn());
    $table->setMany(array_fill_keys($keys, $value));
    apcu_store(array_fill_keys($keys, $value));

    // Each process starts at its own place in the one sequence.
    $ours = static function (int $process) use ($table, $keys, $reads, $value): Closure {
        $at = 1021 * $process;
        return static function (int $n) use ($table, $keys, $reads, $value, &$at): void {
            for ($i = 0; $i < $n; $i++) {
                $step = $at++ & 65_535;
                $reads[$step] ? $table->get($keys[$step]) : $table->set($keys[$step], $value);
            }
        };
    };
    $apcu = static function (int $process) use ($keys, $reads, $value): Closure {
        $at = 1021 * $process;
        return static function (int $n) use ($keys, $reads, $value, &$at): void {
            for ($i = 0; $i < $n; $i++) {
                $step = $at++ & 65_535;
                $reads[$step] ? apcu_fetch($keys[$step]) : apcu_store($keys[$step], $value);
            }
        };
    };

    $throughput = [];
    foreach ([2, 8, 64] as $size) {
        $rows = Crowd::compare("$percentOfReads% reads", $size, $ours, 'APCu', $apcu);
        yield from $rows;
        $throughput[$size] = $rows->getReturn();
    }
    $share = 100 * $throughput[64] / $throughput[2];
    yield new Row('  throughput of 64 as a share of 2', Unit::Percent, $share, Target::atLeast(50));
    apcu_clear_cache();
};

/** A cache of 8 MiB in front of a million keys. APCu's size is fixed at start-up, so this takes a process. */
$evicting = static function (): Generator {
    $dsn = shmDsn();
    $run = static fn (bool $isOurs): mixed
        => spawn(static function () use ($dsn, $isOurs): array {
            $table = new RsSharedTable('cache', 8 << 20, evict: true, backend: $dsn);
            [$get, $set] = $isOurs ? [$table->get(...), $table->set(...)] : [apcu_fetch(...), apcu_store(...)];
            $value = str_repeat('x', 100);
            mt_srand(1);
            [$misses, $start] = [0, 0.0];
            for ($i = -1_000_000; $i < 2_000_000; $i++) {
                [$misses, $start] = $i === 0 ? [0, now()] : [$misses, $start];
                $key = 'user:' . (int) (1e6 ** (mt_rand() / mt_getrandmax()));
                if ($get($key) !== $value) {
                    $set($key, $value);
                    $misses++;
                }
            }
            return [100 * $misses / $i, (now() - $start) / $i];
        }, ['apc.shm_size' => '8M'])->result();
    /** @var array{float, float} $ours */
    $ours = $run(true);
    /** @var array{float, float} $apcu */
    $apcu = $run(false);
    yield new Row('constant eviction in 8 MiB: misses', Unit::Percent, $ours[0], Target::times(1), 'APCu', $apcu[0]);
    yield new Row('  a get, and a set if it missed', Unit::Seconds, $ours[1], Target::times(1), 'APCu', $apcu[1]);
};

/** Fills an evicting table with new keys, and writes half as many again. */
$pauses = static function (string $label, int $size): Generator {
    $table = new RsSharedTable('t', $size, evict: true, backend: shmDsn());
    $value = str_repeat('x', 100);
    $histogram = [];
    for ($i = 0; $i < $size / 120; $i++) {
        $key = "user:$i";
        $before = (int) hrtime(true);
        $table->set($key, $value, 3600);
        $took = (int) hrtime(true) - $before;
        $histogram[$took] = ($histogram[$took] ?? 0) + 1;
    }
    assertBetween(1, INF, $table->stats()['evictions'] ?? 0, 'evictions');
    $table->destroy();
    yield new Row("set while $label fills and evicts: p50", Unit::Seconds, Crowd::percentile($histogram, 0.5));
    yield new Row('  p99.9', Unit::Seconds, Crowd::percentile($histogram, 0.999), Target::atMost(0.0001));
    yield new Row('  longest', Unit::Seconds, Crowd::percentile($histogram, 1.0));
};

return static function () use ($contended, $evicting, $pauses): Generator {
    yield from $contended(95);
    yield from $contended(50);
    yield from $evicting();
    yield from $pauses('16 MiB', 16 << 20);
    if ((float) disk_free_space('/dev/shm') > 1.1 * (1 << 30)) {
        yield from $pauses('1 GiB', 1 << 30);
    } else {
        fwrite(STDERR, "/dev/shm has no room for the table of 1 GiB.\n");
    }
};
