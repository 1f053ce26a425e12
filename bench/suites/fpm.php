<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\Fpm;
use RsSharedTable;

return static function (): Generator {
    // On one core, which the servers inherit: waking another core costs more than what is compared.
    $pid = (string) posix_getpid();
    $cores = trim(substr((string) strrchr(runCommand(['taskset', '-cp', $pid]), ':'), 1));
    runCommand(['taskset', '-cp', (string) (int) $cores, $pid]);
    defer(static fn (): string => runCommand(['taskset', '-cp', $cores, $pid]));

    $dsn = shmDsn();
    $fpm = startFpm(['php_value[rsipc.backend]' => "\"$dsn\""]);
    FastCgi::requests($fpm, <<<'PHP'
        for ($i = 0; $i < 10; $i++) {
            (new RsSharedTable('cache'))->set("key:$i", str_repeat('x', 100));
            apcu_store("key:$i", str_repeat('x', 100));
        }
        echo 'done';
        PHP)(1);

    $ours = FastCgi::requests($fpm, <<<'PHP'
        $lock = new RsLock('order');
        $lock->acquire();
        $table = new RsSharedTable('cache');
        for ($i = 0; $i < 10; $i++) {
            $table->get("key:$i") ?? exit;
        }
        $lock->release();
        echo 'done';
        PHP);
    $peer = FastCgi::requests($fpm, <<<'PHP'
        $file = fopen(__DIR__ . '/order.lock', 'c');
        flock($file, LOCK_EX);
        for ($i = 0; $i < 10; $i++) {
            apcu_fetch("key:$i") ?: exit;
        }
        flock($file, LOCK_UN);
        echo 'done';
        PHP);
    $empty = FastCgi::requests($fpm, 'echo "done";');
    $work = 'a request that locks and reads ten keys';
    yield Measure::speed($work, $ours, 'flock() and APCu', $peer, Target::times(1));
    yield Measure::speed($work, $ours, 'an empty request', $empty, null);

    FastCgi::requests($fpm, <<<'PHP'
        $rows = array_map(fn ($id) => ['id' => $id, 'name' => "User $id", 'score' => 98.5], range(1, 200));
        (new RsSharedTable('cache'))->set('rows', $rows);
        apcu_store('rows', $rows);
        echo 'done';
        PHP)(1);
    // Timed inside the request, which costs more than either read. Opening the table and freeing the array count.
    $once = static function (string $read) use ($fpm, $dsn): Closure {
        $requests = FastCgi::requests($fpm, <<<PHP
            \$start = hrtime(true);
            count($read) === 200 || exit;
            \$time = hrtime(true) - \$start;
            (new RsSharedTable('cache'))->increment('nanoseconds', \$time);
            echo 'done';
            PHP);
        return static function () use ($requests, $dsn): float {
            $requests(100);
            return (int) (new RsSharedTable('cache', backend: $dsn))->pull('nanoseconds') / 100 / 1e9;
        };
    };
    [$ours, $peer] = [$once("(new RsSharedTable('cache'))->get('rows')"), $once("apcu_fetch('rows')")];
    yield Measure::latency('get an array of 200 rows, once a request', $ours, 'apcu_fetch', $peer, Target::times(10));

    $without = FastCgi::requests(new Fpm(env: withoutExtension()), 'echo "done";');
    yield Measure::speed('an empty request', $empty, 'the same without the extension', $without, null);
};
