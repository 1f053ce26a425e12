<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use BackedEnum;
use Closure;
use DateTimeInterface;
use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\ClearableQueue;
use Illuminate\Contracts\Queue\Queue as QueueContract;
use Illuminate\Queue\Attributes\Delay;
use Illuminate\Queue\Queue as BaseQueue;
use RsIpc\Laravel\HidesService;
use RsIpc\Laravel\Loose;
use RsQueue;
use SensitiveParameter;
use Throwable;
use UnitEnum;

/** A connection: one RsQueue for each of Laravel's queue names. A job is its worker's while that lives. */
final class Queue extends BaseQueue implements QueueContract, ClearableQueue
{
    use HidesService;

    /** @var array<string, RsQueue> */
    private array $queues = [];
    private ?WorkerLoop $loop = null;
    /** @var list<string> what the worker is about to ask for, in order */
    private array $round = [];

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

    /** Rounded up, since the payload has whole seconds and a job must not be given up early. */
    public function getJobExpiration(mixed $job): mixed
    {
        $end = $job->retryUntil ?? (is_object($job) && method_exists($job, 'retryUntil') ? $job->retryUntil() : null);
        return $end instanceof DateTimeInterface ? $end->getTimestamp() + min(1, (int) $end->format('u')) : $end;
    }

    public function setContainer(Container $container): void
    {
        $this->container = $container;
        $this->hide('container');
    }

    /**
     * Newer versions of Laravel leave the configuration here.
     *
     * @param array<array-key, mixed> $config
     * @mago-expect analysis:non-existent-property
     */
    public function setConfig(#[SensitiveParameter] array $config): self
    {
        $this->config = array_diff_key($config, ['backend' => true]);
        return $this;
    }

    /**
     * A worker asks for its queues one by one. Knowing them all, the first pop() can sleep until any has a job.
     *
     * @internal
     */
    public function beginRound(WorkerLoop $loop): void
    {
        $this->loop = $loop;
        $this->round = $loop->openQueues();
    }

    /** @param int $index the queue's place in the worker's list, from those versions of Laravel that give it */
    public function pop(mixed $queue = null, int $index = 0): ?Job
    {
        $names = [$this->name($queue)];
        $loop = $this->loop?->isRunning() ? $this->loop : null;
        $startsRound = $loop !== null && $this->round !== [] && $names[0] === $this->name($this->round[0]);
        if ($startsRound) {
            [$names, $this->round] = [array_map($this->name(...), $this->round), []];
        }
        $byAddress = [];
        foreach ($names as $name) {
            $byAddress[$this->address($name)] ??= $name;
        }
        $queues = array_map($this->queue(...), array_values($byAddress));
        $job = match (true) {
            $loop === null => RsQueue::popAny($queues, $index === 0 ? $this->blockFor ?? 0.0 : 0.0),
            $startsRound => $loop->awaitJob($queues, $this->blockFor),
            default => $loop->takeJob($queues),
        };
        return $job === null ? null : new Job($this->container, $job, $this->connectionName, $byAddress[$job->queue()]);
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

    /** For what Laravel keeps in whole seconds, such as a back-off that is given as a date. */
    protected function secondsUntil(mixed $delay): int
    {
        return (int) ceil(Loose::secondsUntil($delay));
    }

    private function enqueue(mixed $job, mixed $data, mixed $queue, mixed $delay): mixed
    {
        $job = is_object($job) ? $job : (string) $job;
        $unique = UniqueDispatch::of($job, $this->container);
        try {
            $name = $this->name($queue);
            $seconds = $delay === null ? null : $this->secondsUntil($delay);
            // @mago-expect analysis:too-many-arguments (later versions take the delay too)
            $payload = $this->createPayload($job, $name, $data, $seconds);
            $push = function (string $body) use ($name, $delay, $unique): string {
                try {
                    $id = $this->queue($name)->push($body, Loose::secondsUntil($delay));
                    $unique?->succeed();
                    return $id;
                } finally {
                    $unique?->releaseUnlessQueued();
                }
            };
            return $this->enqueueUsing($job, $payload, $name, $seconds, $push);
        } catch (Throwable $failure) {
            $unique?->releaseUnlessQueued();
            throw $failure;
        }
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
