<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsLock;

// Each loop takes one of $count locks at random and frees it at once, which is the worst case for a lock.
$contended = static function (string $work, int $count): Generator {
    mt_srand(1);
    $draws = array_map(static fn (): int => mt_rand(0, $count - 1), range(0, 4095));
    $names = array_map(static fn (int $i): string => "order:$i", range(0, $count - 1));
    $dsn = shmDsn();
    $folder = tempFolder();

    $ours = static function (int $process) use ($draws, $names, $dsn): Closure {
        $locks = array_map(static fn (string $name): RsLock => new RsLock($name, backend: $dsn), $names);
        $at = 61 * $process;
        return static function (int $n) use ($draws, $locks, &$at): void {
            for ($i = 0; $i < $n; $i++) {
                $lock = $locks[$draws[$at++ & 4095]];
                $lock->acquire();
                $lock->release();
            }
        };
    };
    $flock = static function (int $process) use ($draws, $names, $folder): Closure {
        $files = array_map(static fn (string $name) => fopen("$folder/$name", 'c') ?: fail('cannot open'), $names);
        $at = 61 * $process;
        return static function (int $n) use ($draws, $files, &$at): void {
            for ($i = 0; $i < $n; $i++) {
                $file = $files[$draws[$at++ & 4095]];
                flock($file, LOCK_EX);
                flock($file, LOCK_UN);
            }
        };
    };
    $apcu = static function (int $process) use ($draws, $names): Closure {
        $at = 61 * $process;
        return static function (int $n) use ($draws, $names, &$at): void {
            for ($i = 0; $i < $n; $i++) {
                $name = $names[$draws[$at++ & 4095]];
                while (!apcu_add($name, 1)) {
                    usleep(100);
                }
                apcu_delete($name);
            }
        };
    };

    $throughput = [];
    foreach ([2, 8, 64] as $size) {
        yield from Crowd::compare($work, $size, $ours, 'flock()', $flock);
        $rows = Crowd::compare($work, $size, $ours, 'apcu_add, polled', $apcu);
        yield from $rows;
        $throughput[$size] = $rows->getReturn();
    }
    $share = 100 * $throughput[64] / $throughput[2];
    yield new Row('  throughput of 64 as a share of 2', Unit::Percent, $share, Target::atLeast(50));
};

$manyWaiters = static function (): Generator {
    $dsn = shmDsn();
    $calls = systemCallsOf(static function () use ($dsn): void {
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        spawnCrowdOfWaiters($dsn, 'job', 500);
        traced($lock->release(...));
    });
    $woken = array_map(static fn (string $call): int => (int) substr((string) strrchr($call, '='), 1), $calls);
    yield new Row('500 waiters on shm: woken by a release', Unit::Count, array_sum($woken), Target::atMost(1));
};

return static function () use ($contended, $manyWaiters): Generator {
    yield from $contended('one lock', 1);
    yield from $contended('256 locks', 256);
    yield from $manyWaiters();
};
