<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\RedisServer;
use RsSharedTable;

$writes = static fn (RsSharedTable $table, int $bytes): Closure => static function (int $n) use ($table, $bytes): void {
    [$value, $run] = [str_repeat('x', $bytes), uniqueName()];
    for ($i = 0; $i < $n; $i++) {
        $table->set("$run $i", $value);
    }
};

return static function () use ($writes): Generator {
    $roomy = RedisServer::start('maxmemory 4gb')->dsn();
    $plain = new RsSharedTable('plain', backend: $roomy);
    $full = new RsSharedTable('cache', evict: true, backend: RedisServer::start('maxmemory 32mb')->dsn());
    $cases = [
        ['100 B, with room', new RsSharedTable('cache', evict: true, backend: $roomy), 100, 0, Target::times(0.9)],
        ['100 B, at the limit', $full, 100, 150_000, null],
        ['16 kB, at the limit', $full, 16_000, 10_000, null],
    ];
    foreach ($cases as [$case, $cache, $bytes, $filling, $target]) {
        $writes($cache, $bytes)($filling);
        $work = "set() with evict on Redis, $case";
        yield Measure::speed($work, $writes($cache, $bytes), 'without evict', $writes($plain, $bytes), $target);
        $cache->destroy();
    }
};
