<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Message\AMQPMessage;
use RsIpc\Tests\Child;
use RsJob;
use RsQueue;

$payload = str_repeat('p', 100);

/** php-amqplib, on a queue that we have declared: persistent, mandatory and confirmed, as ours are. */
$publisher = static function (AMQPChannel $channel, string $dsn, string $queue) use ($payload): Closure {
    (new RsQueue($queue, backend: $dsn))->pop(0);
    return static function () use ($channel, $queue, $payload): void {
        $properties = ['delivery_mode' => 2, 'priority' => 10, 'message_id' => bin2hex(random_bytes(16))];
        $channel->basic_publish(new AMQPMessage(serialize($payload), $properties), '', $queue, mandatory: true);
        $channel->wait_for_pending_acks_returns();
    };
};

/** @return Closure(int): void */
$cycles = static fn (Closure $push, Closure $work): Closure
    => static function (int $n) use ($push, $work): void {
        for ($i = 0; $i < $n; $i++) {
            $push();
            $work();
        }
    };

/** @return Closure(): float seconds for one job of a backlog */
$backlog = static fn (Closure $push, Closure $work): Closure
    => static function () use ($push, $work): float {
        array_map($push, range(1, 100));
        $start = now();
        array_map($work, range(1, 100));
        return (now() - $start) / 100;
    };

/** A process that says when it got each job. php-amqplib's consumer has a prefetch of one. */
$sleeper = static fn (string $dsn, string $name): Child
    => spawn(static function () use ($dsn, $name): never {
        if ($name === 'wake-ours') {
            $queue = new RsQueue($name, backend: $dsn);
            $work = static fn (): mixed => $queue->consume(static fn (): mixed => say(now()), maxJobs: 1);
        } else {
            $channel = amqplibChannel($dsn);
            $channel->basic_qos(0, 1, false);
            $channel->basic_consume($name, callback: static fn (AMQPMessage $job): mixed => say(now()) ?? $job->ack());
            $work = $channel->wait(...);
        }
        while (true) {
            say('waiting');
            $work();
        }
    });

return static function () use ($payload, $publisher, $cycles, $backlog, $sleeper): Generator {
    $dsn = amqpDsn();
    [$queue, $channel] = [new RsQueue('ours', backend: $dsn), amqplibChannel($dsn)];
    $ours = [static fn (): string => $queue->push($payload), static fn (): mixed => $queue->pop()?->ack()];
    $theirs = [$publisher($channel, $dsn, 'theirs'), static fn (): mixed => $channel->basic_get('theirs')?->ack()];
    $work = 'confirmed push + pop + ack of 100 B on RabbitMQ';
    yield Measure::speed($work, $cycles(...$ours), 'php-amqplib', $cycles(...$theirs), Target::times(1));
    yield Measure::latency('  pop + ack alone', $backlog(...$ours), 'php-amqplib', $backlog(...$theirs), null);

    $calls = systemCallsOf(static function () use ($dsn): void {
        $queue = new RsQueue('traced', backend: "$dsn&heartbeat=0");
        $cycle = static fn (): mixed => $queue->push('job') ? $queue->pop()?->ack() : null;
        $cycle();
        traced(static fn (): array => array_map($cycle, range(1, 100)));
    });
    $replies = array_filter($calls, static fn (string $call): bool => str_starts_with($call, 'recv'));
    yield new Row('  round trips', Unit::Count, round(count($replies) / 100), Target::atMost(2));

    [$woken, $publish] = [new RsQueue('wake-ours', backend: $dsn), $publisher($channel, $dsn, 'wake-theirs')];
    yield Measure::latency(
        'push to a sleeping worker on RabbitMQ',
        Measure::wakeUps($sleeper($dsn, 'wake-ours'), static fn (): string => $woken->push($payload), 5000, 10_000),
        'php-amqplib',
        Measure::wakeUps($sleeper($dsn, 'wake-theirs'), $publish, 5000, 10_000),
        Target::withinTimes(1.5),
    );

    // In batches, since 100,000 confirmations one by one would take minutes.
    $work = static function (int $batches) use ($channel, $queue, $payload): int {
        for ($i = 1; $i <= $batches * 1000; $i++) {
            $channel->basic_publish(new AMQPMessage(serialize($payload)), '', 'ours');
            if ($i % 1000 === 0) {
                $channel->wait_for_pending_acks();
                $queue->consume(static fn (RsJob $job): mixed => $job->payload(), maxJobs: 1000);
            }
        }
        return privateMemory();
    };
    $before = $work(2);
    $growth = max(0, $work(100) - $before);
    yield new Row("growth of a worker's memory over 100,000 jobs", Unit::Bytes, $growth, Target::atMost(128 << 10));
};
