<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Generator;
use Illuminate\Cache\ApcStore;
use Illuminate\Cache\ApcWrapper;
use Illuminate\Cache\RateLimiter;
use Illuminate\Cache\Repository;
use RsIpc\Tests\Child;
use RsRateLimiter;

// What eight processes get through in two seconds, as a percentage of what rate and burst allow.
$reach = static function (string $dsn): float {
    $work = static function () use ($dsn): array {
        $limiter = new RsRateLimiter('shared', 1000, 1, 100, $dsn);
        $limiter->attempt(cost: 0);
        say('ready');
        hear();
        for ([$start, $passed] = [now(), 0]; now() < $start + 2;) {
            $passed += (int) $limiter->attempt()['allowed'];
        }
        return [$start, now(), $passed];
    };
    $children = array_map(static fn (): Child => spawn($work)->expect('ready'), range(1, 8));
    array_map(static fn (Child $child): Child => $child->send(), $children);
    /** @var non-empty-list<array{float, float, int}> $runs */
    $runs = array_map(static fn (Child $child): mixed => $child->result(), $children);
    [$from, $until, $passed] = [INF, 0.0, 0];
    foreach ($runs as [$start, $end, $count]) {
        [$from, $until, $passed] = [min($from, $start), max($until, $end), $passed + $count];
    }
    return 100 * $passed / (100 + 1000 * ($until - $from));
};

return static function () use ($reach): Generator {
    loadLibraries('Illuminate');
    $dsn = shmDsn();
    $laravel = new RateLimiter(new Repository(new ApcStore(new ApcWrapper())));
    foreach (['that passes' => 1_000_000_000, 'that is refused' => 1] as $outcome => $limit) {
        $limiter = new RsRateLimiter($outcome, $limit, 3600, backend: $dsn);
        yield Measure::speed(
            "attempt() $outcome",
            static function (int $n) use ($limiter): void {
                for ($i = 0; $i < $n; $i++) {
                    $limiter->attempt('203.0.113.7');
                }
            },
            "Laravel's RateLimiter on APCu",
            static function (int $n) use ($laravel, $limit): void {
                $nothing = static fn (): bool => true;
                for ($i = 0; $i < $n; $i++) {
                    $laravel->attempt("203.0.113.$limit", $limit, $nothing, 3600);
                }
            },
            $limit > 1 ? Target::times(20) : null,
        );
    }

    $calls = systemCallsOf(static function () use ($dsn): void {
        $limiter = new RsRateLimiter('calls', 50_000, 3600, backend: $dsn);
        $limiter->attempt();
        traced(static function () use ($limiter): void {
            for ($i = 0; $i < 100_000; $i++) {
                $limiter->attempt();
            }
        });
    });
    yield new Row('  system calls per 1,000', Unit::Count, intdiv(count($calls), 100), Target::atMost(0));

    foreach (['addresses' => '', 'long keys' => str_repeat('k', 200)] as $what => $start) {
        $limiter = new RsRateLimiter('many', 1, 3600, backend: $dsn = shmDsn());
        for ($i = 0; $i < 1_000_000; $i++) {
            $limiter->attempt($start . long2ip(0x0A000000 + $i));
        }
        $size = (int) (rsipc_inspect($dsn)['limiters'][0]['size'] ?? fail('there is no limiter'));
        yield new Row("bytes a key, with a million $what", Unit::Count, $size / 1e6, Target::atMost(200));
        $limiter->destroy();
    }

    foreach (['shm' => shmDsn(), 'Redis' => redisDsn()] as $name => $dsn) {
        yield new Row("of the rate, by eight processes on $name", Unit::Percent, $reach($dsn), Target::atLeast(95));
    }
};
