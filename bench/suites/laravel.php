<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use Illuminate\Contracts\Cache\LockProvider;
use Illuminate\Filesystem\Filesystem;
use Illuminate\Session\FileSessionHandler;
use Illuminate\Support\Facades\Cache;
use RsIpc\Tests\Child;
use RsIpc\Tests\Laravel\App;
use RsIpc\Tests\Laravel\Site;
use SessionHandlerInterface;

// Gives what samples the seconds from release() to a waiter returning from block().
$handOver = static function (App $app, string $store): Closure {
    $waiter = spawn(static function () use ($app, $store): never {
        $app->boot();
        /** @var LockProvider $locks */
        $locks = Cache::store($store)->getStore();
        while (hear() === 'go') {
            say('waiting');
            $locks->lock('order', 10)->block(10, static fn () => say(now()));
        }
        exit(0);
    });
    /** @var LockProvider $locks */
    $locks = Cache::store($store)->getStore();
    return static function () use ($locks, $waiter): float {
        $lock = $locks->lock('order', 10);
        $lock->block(10);
        $waiter->send()->expect('waiting')->awaitSleep();
        usleep(random_int(10_000, 260_000));
        $releasedAt = now();
        $lock->release();
        return $waiter->number() - $releasedAt;
    };
};

$count = static function (App $app, string $store): int {
    $work = static function () use ($app, $store): void {
        $app->boot();
        say('ready');
        hear();
        for ($i = 0; $i < 1000; $i++) {
            Cache::store($store)->increment('hits');
        }
    };
    $counters = array_map(static fn (): Child => spawn($work)->expect('ready'), range(1, 4));
    array_map(static fn (Child $counter): Child => $counter->send(), $counters);
    array_map(static fn (Child $counter): mixed => $counter->result(), $counters);
    return (int) Cache::store($store)->get('hits');
};

return static function () use ($handOver, $count): Generator {
    $app = new App(shmDsn());
    $app->boot();
    restore_error_handler();
    $work = 'release() to block() returning';
    $peer = "Laravel's file store";
    yield Measure::latency($work, $handOver($app, 'rsipc'), $peer, $handOver($app, 'file'), Target::atMost(0.001), 21);
    [$ours, $theirs] = [4000 - $count($app, 'rsipc'), 4000 - $count($app, 'file')];
    yield new Row('increments lost of 4,000, by four processes', Unit::Count, $ours, Target::atMost(0), $peer, $theirs);

    $cache = static fn (string $store): Closure => static function (int $rounds) use ($store): void {
        $cache = Cache::store($store);
        for ($round = 0; $round < $rounds; $round++) {
            $cache->put('page', 'html', 60);
            $cache->get('page');
        }
    };
    yield Measure::speed('put() and get()', $cache('rsipc'), $peer, $cache('file'), null);

    $sessions = Site::sessions();
    $visit = static fn (SessionHandlerInterface $handler): Closure => static function (int $n) use ($handler): void {
        for ($round = 0; $round < $n; $round++) {
            $handler->write('id', (string) $handler->read('id') ?: 'basket');
        }
    };
    $files = new FileSessionHandler(new Filesystem(), tempFolder(), 120);
    yield Measure::speed('a session is read and written', $visit($sessions), "Laravel's files", $visit($files), null);

    $dsn = shmDsn();
    for ($tenant = 0; $tenant < 100; $tenant++) {
        config(["cache.stores.t$tenant" => ['driver' => 'rsipc', 'backend' => $dsn, 'prefix' => "tenant-$tenant"]]);
        Cache::store("t$tenant")->forever('plan', 'free');
    }
    $bytes = (float) array_sum(array_map(intval(...), array_column(rsipc_inspect($dsn)['tables'], 'size')));
    yield new Row('a cache prefix with one entry', Unit::Bytes, $bytes / 100, Target::atMost(32_768));
};
