<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Generator;
use RsAtomic;

return static function (): Generator {
    $dsn = shmDsn();
    $atomic = new RsAtomic('hits', backend: $dsn);
    apcu_store('hits', 0);
    yield Measure::speed(
        'RsAtomic::add',
        static function (int $n) use ($atomic): void {
            for ($i = 0; $i < $n; $i++) {
                $atomic->add();
            }
        },
        'apcu_inc',
        static function (int $n): void {
            for ($i = 0; $i < $n; $i++) {
                apcu_inc('hits');
            }
        },
        Target::times(3),
    );

    $calls = systemCallsOf(static function () use ($dsn): void {
        $atomic = new RsAtomic('hits', backend: $dsn);
        $atomic->add();
        traced(static function () use ($atomic): void {
            for ($i = 0; $i < 100_000; $i++) {
                $atomic->add();
            }
        });
    });
    // Whole numbers per thousand: the segment is checked on a timer, however many calls there are.
    yield new Row('  system calls per 1,000', Unit::Count, intdiv(count($calls), 100), Target::atMost(0));
};
