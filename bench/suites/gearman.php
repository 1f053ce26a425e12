<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use GearmanClient;
use GearmanWorker;
use Generator;
use RsIpc\Tests\Child;
use RsIpc\Tests\GearmanServer;
use RsQueue;

$payload = str_repeat('p', 100);

$client = static function (int $port): GearmanClient {
    $client = new GearmanClient();
    $client->addServer('127.0.0.1', $port);
    return $client;
};

/** @return Closure(int): void */
$cycles = static fn (RsQueue $queue): Closure
    => static function (int $n) use ($queue, $payload): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->push($payload);
            $queue->pop()?->ack();
        }
    };

$throughput = static function (GearmanServer $server) use ($client, $cycles, $payload): Generator {
    $producer = $client($server->port);
    $worker = new GearmanWorker();
    $worker->addServer('127.0.0.1', $server->port);
    $worker->addFunction('theirs', static fn (): string => '');
    yield Measure::speed(
        'push + pop + ack of 100 B on Gearman',
        $cycles(new RsQueue('ours', backend: $server->dsn())),
        'php-gearman',
        static function (int $n) use ($producer, $worker, $payload): void {
            for ($i = 0; $i < $n; $i++) {
                $producer->doBackground('theirs', $payload);
                $worker->work();
            }
        },
        Target::times(0.9),
    );
};

/** @return list<string> the system calls of 100 jobs: ours for a DSN, and php-gearman's for a port */
$calls = static fn (string|int $where): array
    => systemCallsOf(static function () use ($where): void {
        if (is_string($where)) {
            $queue = new RsQueue('traced', backend: $where);
            $cycle = static fn (): mixed => $queue->push('job') ? $queue->pop()?->ack() : null;
        } else {
            [$client, $worker] = [new GearmanClient(), new GearmanWorker()];
            $client->addServer('127.0.0.1', $where);
            $worker->addServer('127.0.0.1', $where);
            $worker->addFunction('traced', static fn (): string => '');
            $cycle = static fn (): bool => $client->doBackground('traced', 'job') !== '' && $worker->work();
        }
        $cycle();
        traced(static fn (): array => array_map($cycle, range(1, 100)));
    });

/** A process that says when it got each job: from our queue for a DSN, with php-gearman for a port. */
$sleeper = static fn (string|int $where): Child
    => spawn(static function () use ($where): never {
        $source = is_string($where) ? new RsQueue('wake-ours', backend: $where) : new GearmanWorker();
        $handler = static fn (): mixed => say(now());
        if ($source instanceof GearmanWorker) {
            $source->addServer('127.0.0.1', (int) $where);
            $source->addFunction('wake-theirs', $handler);
        }
        while (true) {
            say('waiting');
            $source instanceof GearmanWorker ? $source->work() : $source->consume($handler, maxJobs: 1);
        }
    });

return static function () use ($client, $cycles, $throughput, $calls, $sleeper): Generator {
    $server = GearmanServer::start();
    yield from $throughput($server);

    $perJob = static fn (string|int $where): float => round(count($calls($where)) / 100);
    yield new Row('  system calls', Unit::Count, $perJob($server->dsn()), null, 'php-gearman', $perJob($server->port));

    [$queue, $producer] = [new RsQueue('wake-ours', backend: $server->dsn()), $client($server->port)];
    $submit = static fn (): string => $producer->doBackground('wake-theirs', 'job');
    yield Measure::latency(
        'push to a sleeping worker on Gearman',
        Measure::wakeUps($sleeper($server->dsn()), static fn (): string => $queue->push('job')),
        'php-gearman',
        Measure::wakeUps($sleeper($server->port), $submit),
        Target::withinTimes(1.5),
    );

    $work = $cycles(new RsQueue('memory', backend: $server->dsn()));
    $work(1000);
    $before = privateMemory();
    $work(100_000);
    $growth = max(0, privateMemory() - $before);
    yield new Row("growth of a worker's memory over 100,000 jobs", Unit::Bytes, $growth, Target::atMost(128 << 10));
};
