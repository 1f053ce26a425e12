<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use BackedEnum;
use Closure;
use Illuminate\Contracts\Queue\ClearableQueue;
use Illuminate\Contracts\Queue\Queue as QueueContract;
use Illuminate\Queue\Attributes\Delay;
use Illuminate\Queue\Queue as BaseQueue;
use Illuminate\Queue\QueueManager;
use RsIpc\Laravel\Loose;
use RsQueue;
use UnitEnum;

/** A connection: one RsQueue for each of Laravel's queue names. A job is its worker's while that lives. */
final class Queue extends BaseQueue implements QueueContract, ClearableQueue
{
    /** @var array<string, RsQueue> */
    private array $queues = [];
    /** @var list<string>|null what the worker is about to ask for, in order; null outside a worker's loop */
    private ?array $round = null;

    /**
     * @internal
     * @param Closure(string): RsQueue $open
     */
    public function __construct(
        private readonly string $prefix,
        private readonly Closure $open,
        private readonly string $default,
        private readonly ?float $blockFor,
        bool $afterCommit,
    ) {
        $this->dispatchAfterCommit = $afterCommit;
    }

    public function push(mixed $job, mixed $data = '', mixed $queue = null): mixed
    {
        return $this->enqueue($job, $data, $queue, null);
    }

    public function later(mixed $delay, mixed $job, mixed $data = '', mixed $queue = null): mixed
    {
        return $this->enqueue($job, $data, $queue, $delay);
    }

    public function pushRaw(mixed $payload, mixed $queue = null, array $options = []): string
    {
        return $this->queue($queue)->push($payload);
    }

    /**
     * Unlike the inherited method, this honours each job's own delay.
     *
     * @mago-expect analysis:non-existent-class-like(2)
     * @mago-expect analysis:non-existent-method
     */
    public function bulk(mixed $jobs, mixed $data = '', mixed $queue = null): void
    {
        foreach (is_iterable($jobs) ? $jobs : [$jobs] as $job) {
            $delay = is_object($job) && class_exists(Delay::class)
                ? $this->getAttributeValue($job, Delay::class, 'delay')
                : $job->delay ?? null;
            $this->enqueue($job, $data, $queue, $delay);
        }
    }

    /**
     * A worker asks for its queues one by one. Knowing them all, the first pop() can sleep until any has a job.
     *
     * @internal
     * @param list<string> $names
     */
    public function beginRound(array $names, QueueManager $manager): void
    {
        if ($this->blockFor === null) {
            return;
        }
        $isOpen = fn (string $name): bool
            => !method_exists($manager, 'isPaused') || !$manager->isPaused($this->connectionName, $name);
        $this->round = array_map($this->name(...), array_values(array_filter($names, $isOpen)));
    }

    /** @param int $index the queue's place in the worker's list, from those versions of Laravel that give it */
    public function pop(mixed $queue = null, int $index = 0): ?Job
    {
        $name = $this->name($queue);
        if ($this->round !== null && $name === ($this->round[0] ?? null)) {
            [$names, $this->round] = [$this->round, []];
            return $this->popFrom($names, $this->blockFor);
        }
        return $this->popFrom([$name], $this->round === null && $index === 0 ? $this->blockFor : null);
    }

    public function size(mixed $queue = null): int
    {
        $counts = $this->queue($queue)->counts();
        return $counts['ready'] + $counts['delayed'] + $counts['running'];
    }

    public function pendingSize(mixed $queue = null): int
    {
        return $this->queue($queue)->counts()['ready'];
    }

    public function delayedSize(mixed $queue = null): int
    {
        return $this->queue($queue)->counts()['delayed'];
    }

    public function reservedSize(mixed $queue = null): int
    {
        return $this->queue($queue)->counts()['running'];
    }

    public function creationTimeOfOldestPendingJob(mixed $queue = null): ?int
    {
        $time = $this->queue($queue)->counts()['oldestReadyAt'];
        return $time === null ? null : (int) $time;
    }

    public function clear(mixed $queue = null): int
    {
        return $this->queue($queue)->clear();
    }

    private function enqueue(mixed $job, mixed $data, mixed $queue, mixed $delay): mixed
    {
        $job = is_object($job) ? $job : (string) $job;
        $name = $this->name($queue);
        $delay = $delay === null ? null : Loose::delay($delay);
        // @mago-expect analysis:too-many-arguments (later versions take the delay too)
        $payload = $this->createPayload($job, $name, $data, $delay);
        $push = fn (string $body): string => $this->queue($name)->push($body, max(0, $this->secondsUntil($delay ?? 0)));
        return $this->enqueueUsing($job, $payload, $name, $delay, $push);
    }

    /** @param list<string> $names */
    private function popFrom(array $names, ?float $timeout): ?Job
    {
        $byAddress = [];
        foreach ($names as $name) {
            $byAddress[$this->address($name)] ??= $name;
        }
        $job = RsQueue::popAny(array_map($this->queue(...), array_values($byAddress)), $timeout ?? 0.0);
        if ($job === null) {
            return null;
        }
        return new Job($this->container, $job, $this->connectionName, $byAddress[$job->queue()]);
    }

    private function queue(mixed $queue): RsQueue
    {
        $address = $this->address($this->name($queue));
        return $this->queues[$address] ??= ($this->open)($address);
    }

    /** The RsQueue's name. Newer versions of Laravel can forward one queue to another. */
    private function address(string $name): string
    {
        return $this->prefix . (method_exists($this, 'resolveQueue') ? (string) $this->resolveQueue($name) : $name);
    }

    private function name(mixed $queue): string
    {
        $name = match (true) {
            $queue instanceof BackedEnum => $queue->value,
            $queue instanceof UnitEnum => $queue->name,
            default => $queue,
        };
        return (string) $name ?: $this->default;
    }
}
