<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Generator;
use RsIpc\Tests\Fpm;

return static function (): Generator {
    // On one core, which the servers inherit: waking another core costs more than what is compared.
    $pid = (string) posix_getpid();
    $cores = trim(substr((string) strrchr(runCommand(['taskset', '-cp', $pid]), ':'), 1));
    runCommand(['taskset', '-cp', (string) (int) $cores, $pid]);
    defer(static fn (): string => runCommand(['taskset', '-cp', $cores, $pid]));

    $fpm = startFpm(['php_value[rsipc.backend]' => '"' . shmDsn() . '"']);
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

    $without = FastCgi::requests(new Fpm(env: withoutExtension()), 'echo "done";');
    yield Measure::speed('an empty request', $empty, 'the same without the extension', $without, null);
};
