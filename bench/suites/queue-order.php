<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\Child;
use RsIpc\Tests\RedisServer;
use RsQueue;

$payload = str_repeat('p', 100);

/** @return Closure(int): void */
$cycles = static fn (RsQueue $queue, ?string $group = null): Closure
    => static function (int $n) use ($queue, $payload, $group): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->push($payload, group: $group);
            $queue->pop()?->ack();
        }
    };

$plainJob = static function (string $name, string $dsn) use ($payload): Row {
    $time = static function () use ($dsn, $payload): never {
        $queue = new RsQueue('plain ' . posix_getpid(), keep: 0, backend: $dsn);
        while (true) {
            hear();
            for ($n = 0, $start = now(); $n === 0 || now() - $start < 0.02; $n += 20) {
                for ($i = 0; $i < 20; $i++) {
                    $queue->push($payload);
                    $queue->pop()?->ack();
                }
            }
            say((now() - $start) / $n);
        }
    };
    $sample = static fn (Child $child): Closure => static fn (): float => $child->send()->number();
    [$ours, $released] = [$sample(spawn($time)), $sample(spawnReleased($time))];
    return Measure::latency("a plain job on $name", $ours, 'release 0.1', $released, Target::times(0.87));
};

$backlogs = static function (string $name, string $dsn) use ($cycles, $payload): Generator {
    $open = static fn (string $queue): RsQueue => new RsQueue($queue, keep: 0, backend: $dsn);
    [$full, $empty] = [$open('backlog'), $open('empty')];
    $compare = static fn (string $work, Closure $ours, ?string $group): Row
        => Measure::speed($work, $ours, 'an empty queue', $cycles($empty, $group), Target::times(0.5));

    $full->push($payload, delay: 3600, group: 'stuck');
    for ($i = 0; $i < 100; $i++) {
        $full->pushMany(array_fill(0, 1000, $payload), group: 'stuck');
    }
    yield $compare("a job on $name, 100,000 held back", $cycles($full), null);
    $full->destroy();

    for ($i = 0; $i < 100_000; $i++) {
        $full->push($payload, group: "customer $i");
    }
    $amongGroups = static function (int $n) use ($full, $payload): void {
        for ($i = 0; $i < $n; $i++) {
            $full->push($payload, group: 'customer ' . mt_rand(0, 999_999));
            $full->pop()?->ack();
        }
    };
    yield $compare('  among 100,000 groups', $amongGroups, 'customer');
    $full->destroy();
    $empty->destroy();
};

$batches = static function (string $name, string $dsn, ?Target $target) use ($payload): Row {
    $queue = new RsQueue('batches', backend: $dsn);
    $payloads = array_fill(0, 1000, $payload);
    $sample = static fn (Closure $push): Closure
        => static function () use ($queue, $push): float {
            $queue->clear();
            $start = now();
            $push();
            return now() - $start;
        };
    $atOnce = $sample(static fn (): array => $queue->pushMany($payloads));
    $singly = $sample(static fn (): array => array_map($queue->push(...), $payloads));
    return Measure::latency("pushMany of 1,000 on $name", $atOnce, '1,000 pushes', $singly, $target);
};

/** Scripts for 100 jobs, which all find every worker idle. */
$scripts = static function (int $workers): int {
    $server = RedisServer::start();
    $dsn = $server->dsn(['lease' => 60]);
    $work = static function () use ($dsn): void {
        say('waiting');
        (new RsQueue('jobs', backend: $dsn))->consume(static fn (): bool => true);
    };
    $idle = array_map(static fn (): Child => spawn($work)->expect('waiting')->awaitSleep(), range(1, $workers));
    $queue = new RsQueue('jobs', backend: $dsn);
    $isIdle = static fn (int $done): bool
        => $server->command('ZCARD', 'rsipc:v1:queue:{jobs}:kept') === $done
            && $server->command('EXISTS', 'rsipc:v1:idle:{jobs}:leader') === 1
            && $server->command('ZCARD', 'rsipc:v1:idle:{jobs}:followers') === $workers - 1;
    eventually(static fn (): bool => $isIdle(0));
    $server->command('CONFIG', 'RESETSTAT');
    for ($pushed = 1; $pushed <= 100; $pushed++) {
        $queue->push('job');
        eventually(static fn (): bool => $isIdle($pushed));
    }
    $count = $server->calls('evalsha');
    array_map(static fn (Child $worker) => $worker->kill(), $idle);
    return $count;
};

return static function () use ($plainJob, $backlogs, $batches, $scripts): Generator {
    $server = RedisServer::start();
    foreach (['shm' => shmDsn(), 'Redis' => $server->dsn(['timeout' => 30])] as $name => $dsn) {
        yield $plainJob($name, $dsn);
        yield from $backlogs($name, $dsn);
        yield $batches($name, $dsn, $name === 'shm' ? null : Target::times(10));
    }
    yield from $backlogs('disk', localDsn('normal'));
    yield $batches('disk', localDsn('full'), Target::times(10));
    $work = 'scripts for 100 jobs on Redis, 100 idle workers';
    yield new Row($work, Unit::Count, $scripts(100), Target::times(0.67), 'one idle worker', $scripts(1));
};
