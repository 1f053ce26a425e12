<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsAtomic;
use RsLock;
use RsSharedTable;
use SplFixedArray;
use Swoole\Atomic;
use Swoole\Lock;
use Swoole\Table;
use Yac;

// The cheapest call that PHP can make into an extension. Unlike a system call, it scales with the processor.
$emptyCall = static function (int $n): void {
    $array = new SplFixedArray();
    for ($i = 0; $i < $n; $i++) {
        $array->getSize();
    }
};

$locks = static function (string $dsn) use ($emptyCall): Generator {
    $lock = new RsLock('order', backend: $dsn);
    $ours = static function (int $n) use ($lock): void {
        for ($i = 0; $i < $n; $i++) {
            $lock->acquire();
            $lock->release();
        }
    };
    yield Measure::speed('acquire + release', $ours, 'an empty method call', $emptyCall, Target::withinTimes(3.2));
    if (extension_loaded('swoole')) {
        $mutex = new Lock();
        $theirs = static function (int $n) use ($mutex): void {
            for ($i = 0; $i < $n; $i++) {
                $mutex->lock();
                $mutex->unlock();
            }
        };
        yield Measure::speed('acquire + release', $ours, 'Swoole\Lock', $theirs, null);
    }
};

$atomics = static function (string $dsn) use ($emptyCall): Generator {
    $adding = static fn (RsAtomic|Atomic $atomic): Closure
        => static function (int $n) use ($atomic): void {
            for ($i = 0; $i < $n; $i++) {
                $atomic->add();
            }
        };
    $ours = $adding(new RsAtomic('hits', backend: $dsn));
    yield Measure::speed('add', $ours, 'an empty method call', $emptyCall, Target::withinTimes(1.5));
    if (extension_loaded('swoole')) {
        yield Measure::speed('add', $ours, 'Swoole\Atomic', $adding(new Atomic()), null);
    }
};

// All three tables have set($key, $value) and get($key).
$tables = static function (string $work, string $peerName, Table|Yac $peer, mixed $value, int $count): Generator {
    $keys = array_map(static fn (int $i): string => "user:$i", range(1, $count));
    $table = new RsSharedTable('values', backend: shmDsn());
    $setting = static fn (RsSharedTable|Table|Yac $store): Closure
        => static function (int $n) use ($store, $keys, $value): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    $store->set($key, $value);
                }
            }
        };
    $getting = static fn (RsSharedTable|Table|Yac $store): Closure
        => static function (int $n) use ($store, $keys): void {
            for ($i = 0; $i < $n; $i++) {
                foreach ($keys as $key) {
                    $store->get($key);
                }
            }
        };
    yield Measure::speed("set $work", $setting($table), $peerName, $setting($peer), null)->per($count);
    // Yac drops entries that collide, and a miss would flatter it.
    $hits = array_filter($keys, static fn (string $key): bool => $peer->get($key) === $value);
    assertBetween(0.99 * $count, $count, count($hits), "entries in $peerName");
    yield Measure::speed("get $work", $getting($table), $peerName, $getting($peer), null)->per($count);
};

return static function () use ($locks, $atomics, $tables): Generator {
    yield from $locks(shmDsn());
    yield from $atomics(shmDsn());
    $row = ['id' => 123_456, 'name' => 'Ada Lovelace', 'score' => 98.5];
    if (extension_loaded('swoole')) {
        $rows = new Table(32_768);
        $rows->column('id', Table::TYPE_INT);
        $rows->column('name', Table::TYPE_STRING, 32);
        $rows->column('score', Table::TYPE_FLOAT);
        $rows->create();
        yield from $tables('a row of three fields', 'Swoole\Table', $rows, $row, 8192);
    }
    if (extension_loaded('yac')) {
        yield from $tables('100 B', 'Yac', new Yac('small:'), str_repeat('x', 100), 8192);
        yield from $tables('a row of three fields', 'Yac', new Yac('rows:'), $row, 8192);
        yield from $tables('16 kB', 'Yac', new Yac('pages:'), str_repeat('x', 16_384), 16);
    }
};
