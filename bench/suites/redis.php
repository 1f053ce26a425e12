<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use Redis;
use RsAtomic;
use RsIpc\Tests\RedisServer;
use RsLock;
use RsSharedTable;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore;

$loop = static fn (Closure $once): Closure
    => static function (int $n) use ($once): void {
        for ($i = 0; $i < $n; $i++) {
            $once();
        }
    };

$uncontended = static function (string $dsn, Redis $client) use ($loop): Generator {
    $lock = new RsLock('order', backend: $dsn);
    $ours = $loop(static function () use ($lock): void {
        $lock->acquire();
        $lock->release();
    });
    $unlock = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";
    $hash = (string) $client->script('load', $unlock);
    $token = bin2hex(random_bytes(16));
    $raw = $loop(static function () use ($client, $hash, $token): void {
        $client->set('order', $token, ['nx', 'px' => 10_000]);
        $client->evalSha($hash, ['order', $token], 1);
    });
    yield Measure::speed('acquire + release on Redis', $ours, 'phpredis SET NX + EVALSHA', $raw, Target::times(0.85));

    $theirs = (new LockFactory(new RedisStore($client)))->createLock('invoice');
    $symfony = $loop(static function () use ($theirs): void {
        $theirs->acquire();
        $theirs->release();
    });
    yield Measure::speed('  the same', $ours, "Symfony's RedisStore", $symfony, null);

    [$table, $atomic] = [new RsSharedTable('cache', backend: $dsn), new RsAtomic('visits', backend: $dsn)];
    $text = str_repeat('x', 100);
    $incr = static fn (): mixed => $client->incr('sum');
    $rows = [
        ['table set', static fn () => $table->set('key', $text), 'SET', static fn () => $client->set('key', $text)],
        ['table get', static fn (): mixed => $table->get('key'), 'GET', static fn (): mixed => $client->get('key')],
        ['table increment', static fn () => $table->increment('sum'), 'INCR', $incr],
        ['RsAtomic::add', static fn () => $atomic->add(), 'INCR', $incr],
    ];
    foreach ($rows as [$work, $once, $command, $peer]) {
        yield Measure::speed("$work on Redis", $loop($once), "phpredis $command", $loop($peer), Target::times(0.9));
    }
};

$roundTrips = static function (string $dsn): Generator {
    foreach (['acquire + release' => 2, 'get' => 1, 'set' => 1, 'increment' => 1, 'add' => 1] as $work => $most) {
        $calls = systemCallsOf(static function () use ($dsn, $work): void {
            [$lock, $table] = [new RsLock('order', backend: $dsn), new RsSharedTable('cache', backend: $dsn)];
            $once = match ($work) {
                'get' => static fn (): mixed => $table->get('sum'),
                'set' => static fn () => $table->set('sum', 1),
                'increment' => static fn () => $table->increment('sum'),
                'add' => static fn () => $table->add('sum', 1),
                default => static fn () => $lock->tryAcquire() && $lock->release(),
            };
            $once();
            traced($once);
        });
        $sends = count(array_filter($calls, static fn (string $call): bool => str_starts_with($call, 'send')));
        yield new Row("round trips for $work", Unit::Count, $sends, Target::atMost($most));
    }
};

/** Gives samples of the time from a release to the waiter holding: ours for a DSN, Symfony's for a port. */
$handOver = static function (string|int $where): Closure {
    $contend = static function () use ($where): void {
        if (is_int($where)) {
            require_once 'Symfony/Component/Lock/autoload.php';
            $client = new Redis();
            $client->connect('127.0.0.1', $where);
            $lock = (new LockFactory(new RedisStore($client)))->createLock('turn');
        } else {
            $lock = new RsLock('turn', backend: $where);
        }
        while (hear()) {
            $lock instanceof RsLock ? $lock->acquire() : $lock->acquire(true);
            say(now());
            hear();
            $releasedAt = now();
            $lock->release();
            hear();
            say($releasedAt);
        }
    };
    [$holder, $waiter] = [spawn($contend), spawn($contend)];
    $holder->send()->line();
    return static function () use (&$holder, &$waiter): float {
        $waiter->send();
        // Of random length, so that the samples do not fall in step with a waiter's timer.
        usleep(random_int(20_000, 120_000));
        $holder->send();
        $delay = $waiter->number() - $holder->send()->number();
        [$holder, $waiter] = [$waiter, $holder];
        return $delay;
    };
};

$manyHolds = static function (): Generator {
    $server = RedisServer::start();
    $dsn = $server->dsn();
    $holder = spawn(static function () use ($dsn): void {
        $locks = array_map(static fn (int $i): RsLock => new RsLock("job:$i", backend: $dsn), range(1, 1000));
        array_map(static fn (RsLock $lock) => $lock->acquire(), $locks);
        say('held');
        hear();
    })->expect('held');
    $threads = count(filesIn("/proc/$holder->pid/task")) - 1;
    yield new Row('1,000 holds on Redis: background threads', Unit::Count, $threads, Target::atMost(1));
    $server->command('CONFIG', 'RESETSTAT');
    sleep(REDIS_LEASE);
    $batch = $server->calls('evalsha') / (int) $server->info('total_reads_processed');
    yield new Row('  renewals for each read by the server', Unit::Count, round($batch), Target::atLeast(10));
};

$manyWaiters = static function (): Generator {
    $server = RedisServer::start();
    $dsn = $server->dsn();
    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();
    $crowd = spawnCrowdOfWaiters($dsn, 'job', 500);

    $server->command('CONFIG', 'RESETSTAT');
    sleep(2);
    yield new Row('500 waiters on Redis: looks a second by each', Unit::Count, $server->calls('evalsha') / 1000);
    $releasedAt = now();
    $lock->release();
    $crowd->expect('held');
    $delay = now() - $releasedAt;
    yield new Row('  woken by a release', Unit::Count, $server->calls('publish'), Target::atMost(1));
    yield new Row('  release to the first holding', Unit::Seconds, $delay);
};

return static function () use ($uncontended, $roundTrips, $handOver, $manyHolds, $manyWaiters): Generator {
    require_once 'Symfony/Component/Lock/autoload.php';
    $server = RedisServer::start();
    $dsn = $server->dsn(['lease' => 10]);
    $client = new Redis();
    $client->connect('127.0.0.1', $server->port);

    yield from $uncontended($dsn, $client);
    yield from $roundTrips($dsn);
    $work = 'release to a waiter holding, Redis';
    $peer = $handOver($server->port);
    yield Measure::latency($work, $handOver($dsn), "Symfony's RedisStore", $peer, Target::atMost(0.002));
    yield from scoped(static fn (): array => iterator_to_array($manyHolds(), false));
    yield from scoped(static fn (): array => iterator_to_array($manyWaiters(), false));
};
