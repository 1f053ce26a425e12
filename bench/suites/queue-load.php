<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\Child;
use RsQueue;

$payload = str_repeat('p', 100);
$open = static fn (string $name = 'jobs'): RsQueue => new RsQueue($name, keep: 0, backend: shmDsn() . '?max_size=2G');

/** @return Closure(int): void */
$cycles = static fn (RsQueue $queue): Closure
    => static function (int $n) use ($queue, $payload): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->push($payload);
            $queue->pop()?->ack();
        }
    };

/** @return Closure(int): void */
$counts = static fn (RsQueue $queue): Closure
    => static function (int $n) use ($queue): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->counts();
        }
    };

$drained = static function () use ($open, $payload): Generator {
    $queue = $open();
    $queue->push($payload);
    yield new Row('a queue that was used once', Unit::Bytes, $queue->stats()['size'], Target::atMost(200_000));
    for ($i = 0; $i < 1_000_000; $i++) {
        $queue->push($payload);
    }
    $peak = $queue->stats()['size'];
    while ($job = $queue->pop(0)) {
        $job->ack();
    }
    $left = 100 * $queue->stats()['size'] / $peak;
    yield new Row('memory after a million jobs, of its peak', Unit::Percent, $left, Target::atMost(10));
    $queue->destroy();
};

$growing = static function () use ($open): Row {
    [$queue, $payload, $samples] = [$open(), str_repeat('p', 1000), []];
    for ($i = 0; $i < (1 << 30) / 1216; $i++) {
        $start = hrtime(true);
        $queue->push($payload);
        $samples[] = hrtime(true) - $start;
    }
    $queue->destroy();
    sort($samples);
    $slow = $samples[(int) (0.999 * count($samples))] / 1e9;
    return new Row('push of 1 kB while growing to 1 GiB, p99.9', Unit::Seconds, $slow, Target::atMost(0.0001));
};

$crowded = static function () use ($open, $cycles, $counts, $payload): Generator {
    [$queue, $empty] = [$open(), $open()];
    $running = array_map(static fn (): mixed => $queue->push($payload) ? $queue->pop() : null, range(1, 100_000));
    $work = 'a job beside 100,000 running';
    yield Measure::speed($work, $cycles($queue), 'an empty queue', $cycles($empty), Target::times(0.33));
    $queue->destroy();
    unset($running);

    for ($i = 0; $i < 2_000_000; $i++) {
        $queue->push(null, 0.001);
    }
    $work = 'counts() with 2,000,000 due';
    yield Measure::speed($work, $counts($queue), 'an empty queue', $counts($empty), Target::times(0.33));
    $queue->destroy();
    $empty->destroy();
};

$idle = static function (string $backend, string $dsn): Row {
    (new RsQueue('jobs', backend: $dsn))->push('later', 3600);
    $sleep = static function () use ($dsn): void {
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->pop(0.2);
        say('ready');
        hear();
        $before = cpuTime();
        $queue->pop(20);
        say(cpuTime() - $before);
        hear();
    };
    $workers = array_map(static fn (): Child => spawn($sleep), range(1, 100));
    array_map(static fn (Child $worker): Child => $worker->expect('ready'), $workers);
    array_map(static fn (Child $worker): Child => $worker->send(), $workers);
    $seconds = array_sum(array_map(static fn (Child $worker): float => $worker->number(), $workers));
    array_map(static fn (Child $worker): mixed => $worker->kill(), $workers);
    return new Row("100 idle workers on $backend, of one core", Unit::Percent, 100 * $seconds / 20, Target::atMost(1));
};

return static function () use ($drained, $growing, $crowded, $idle): Generator {
    yield from $drained();
    yield $growing();
    yield from $crowded();
    yield $idle('shm', shmDsn());
    yield $idle('disk', localDsn());
};
