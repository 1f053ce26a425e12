<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use Illuminate\Foundation\Application;
use Illuminate\Queue\RedisQueue;
use Illuminate\Redis\RedisManager;
use Redis;
use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;
use RsJob;
use RsQueue;

$payload = str_repeat('p', 100);

/** @return Closure(int): void */
$cycles = static fn (RsQueue $queue, float $delay = 0.0): Closure
    => static function (int $n) use ($queue, $payload, $delay): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->push($payload, $delay);
            $queue->pop()?->ack();
        }
    };

$connect = static function (RedisServer $server): Redis {
    $redis = new Redis();
    $redis->connect('127.0.0.1', $server->port);
    return $redis;
};

$onShm = static function (Redis $redis) use ($cycles, $payload): Generator {
    $dsn = shmDsn();
    $ours = $cycles(new RsQueue('jobs', backend: $dsn));
    yield Measure::speed(
        'push + pop + ack of 100 B on shm',
        $ours,
        'phpredis RPUSH + BLPOP',
        static function (int $n) use ($redis, $payload): void {
            for ($i = 0; $i < $n; $i++) {
                $redis->rPush('list', $payload);
                $redis->blPop(['list'], 0);
            }
        },
        Target::times(30),
    );

    $run = static fn (int $n): Closure
        => static function () use ($dsn, $payload, $n): void {
            $queue = new RsQueue('jobs', backend: $dsn);
            for ($i = 0; $i < $n; $i++) {
                $queue->push($payload);
                $queue->pop()?->ack();
            }
        };
    $instructions = Measure::instructions($run(20_000)) - Measure::instructions($run(10_000));
    yield new Row('  instructions', Unit::Count, intdiv($instructions, 10_000));
};

$onRedis = static function (RedisServer $server) use ($cycles, $payload): Generator {
    require_once 'Illuminate/autoload.php';
    $application = new Application();
    $connections = ['default' => ['host' => '127.0.0.1', 'port' => $server->port]];
    $laravel = new RedisQueue(new RedisManager($application, 'phpredis', $connections));
    $laravel->setContainer($application);
    $body = json_encode(['id' => 'id', 'attempts' => 0, 'data' => $payload], JSON_THROW_ON_ERROR);

    $dsn = $server->dsn();
    yield Measure::speed(
        'push + pop + ack of 100 B on Redis',
        $cycles(new RsQueue('jobs', backend: $dsn)),
        "Laravel's Redis queue",
        static function (int $n) use ($laravel, $body): void {
            for ($i = 0; $i < $n; $i++) {
                $laravel->pushRaw($body);
                $laravel->pop()?->delete();
            }
        },
        null,
    );

    $calls = systemCallsOf(static function () use ($dsn): void {
        $queue = new RsQueue('jobs', backend: $dsn);
        $cycle = static fn (): mixed => $queue->push('job') ? $queue->pop()?->ack() : null;
        $cycle();
        traced($cycle);
    });
    $sent = count(array_filter($calls, static fn (string $call): bool => str_contains($call, 'EVAL')));
    yield new Row('  round trips', Unit::Count, $sent ?: fail('no command was traced'), Target::atMost(3));
};

$backlogs = static function (string $name, string $dsn) use ($cycles, $payload): Generator {
    // The last falls due at once, so that each job goes through the delayed ones' order.
    $kinds = ['ready' => [0.0, 0.0], 'delayed' => [3600.0, 0.0], 'fallen due' => [1e-6, 1e-6]];
    foreach ($kinds as $kind => [$waiting, $delay]) {
        $full = new RsQueue('backlog', backend: $dsn);
        $empty = new RsQueue('empty', backend: $dsn);
        for ($i = 0; $i < 100_000; $i++) {
            $full->push($payload, $waiting * (1 + mt_rand() / mt_getrandmax()));
        }
        $work = "a job on $name, 100,000 $kind";
        yield Measure::speed($work, $cycles($full, $delay), 'an empty queue', $cycles($empty), Target::times(0.5));
        $full->destroy();
        $empty->destroy();
    }
};

/** A process that says when it got each job: from our queue for a DSN, with BLPOP for a port. */
$sleeper = static fn (string|int $where, bool $several = false): Child
    => spawn(static function () use ($where, $several): never {
        $source = is_string($where) ? new RsQueue('wake', backend: $where) : new Redis();
        if ($source instanceof Redis) {
            $source->connect('127.0.0.1', (int) $where);
        }
        $others = $several ? [new RsQueue('other', backend: (string) $where)] : [];
        while (true) {
            say('waiting');
            $job = $source instanceof Redis ? $source->blPop(['wake'], 0) : RsQueue::popAny([...$others, $source]);
            say(now());
            if ($job instanceof RsJob) {
                $job->ack();
            }
        }
    });

$recovery = static function (string $name, string $dsn): Row {
    $queue = new RsQueue('jobs', backend: $dsn);
    $samples = [];
    while (count($samples) < 15) {
        $queue->push('job');
        $worker = spawnWorker($dsn);
        $successor = spawn(static function () use ($dsn): void {
            say('waiting');
            (new RsQueue('jobs', backend: $dsn))->pop()?->ack();
            say(now());
        })->expect('waiting')->awaitSleep();
        usleep(mt_rand(0, 30_000));
        $start = now();
        $worker->signal(SIGKILL);
        $samples[] = $successor->number() - $start;
    }
    $work = "a killed worker's job back on $name, worst of 15";
    return new Row($work, Unit::Seconds, max($samples), Target::atMost(0.05));
};

return static function () use ($connect, $onShm, $onRedis, $backlogs, $sleeper, $recovery): Generator {
    $server = RedisServer::start();
    $redis = $connect($server);
    yield from $onShm($redis);
    yield from $onRedis($server);

    $blpop = Measure::wakeUps($sleeper($server->port), static fn (): mixed => $redis->rPush('wake', 'job'));
    foreach (['shm' => [shmDsn(), 0.0003], 'Redis' => [$server->dsn(), 0.002]] as $name => [$dsn, $most]) {
        yield from $backlogs($name, $dsn);
        $queue = new RsQueue('wake', backend: $dsn);
        foreach (["push to a sleeping worker on $name" => false, '  in popAny()' => true] as $work => $several) {
            $worker = $sleeper($dsn, $several);
            $ours = Measure::wakeUps($worker, static fn (): string => $queue->push('job'));
            yield Measure::latency($work, $ours, 'BLPOP', $blpop, Target::atMost($most));
            $worker->expect('waiting')->kill();
        }
    }
    yield $recovery('shm', shmDsn());
    yield $recovery('disk', localDsn('full'));
};
