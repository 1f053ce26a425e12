<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use BackedEnum;
use DateTimeInterface;
use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\ClearableQueue;
use Illuminate\Contracts\Queue\Queue as QueueContract;
use Illuminate\Queue\Attributes\Delay;
use Illuminate\Queue\Queue as BaseQueue;
use Illuminate\Support\Arr;
use ReflectionMethod;
use ReflectionParameter;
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
    use InspectsJobs;

    private ?WorkerLoop $loop = null;
    /** @var list<string> what the worker is about to ask for, in order */
    private array $round = [];

    /** @internal */
    public function __construct(
        Queues $queues,
        public readonly string $default,
        private readonly ?float $blockFor,
        bool $afterCommit,
    ) {
        $this->queues = $queues;
        $this->dispatchAfterCommit = $afterCommit;
    }

    /** @internal */
    public function queues(): Queues
    {
        return $this->queues;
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
        return $this->pushPayload($payload, $queue, null);
    }

    /**
     * All or none, and with each job's own delay. Jobs that wait for a commit go together at that commit.
     *
     * @mago-expect analysis:non-existent-class-like(2)
     * @mago-expect analysis:non-existent-method
     */
    public function bulk(mixed $jobs, mixed $data = '', mixed $queue = null): void
    {
        [$now, $afterCommit, $isInTransaction] = [[], [], Transactions::areOpen($this->container)];
        foreach (is_iterable($jobs) ? $jobs : Arr::wrap($jobs) as $job) {
            $delay = is_object($job) && class_exists(Delay::class)
                ? $this->getAttributeValue($job, Delay::class, 'delay')
                : $job->delay ?? null;
            $job = is_object($job) ? $job : (string) $job;
            $outgoing = new Outgoing($job, $this->payloadOf($job, $data, $queue, $delay), $delay);
            if ($isInTransaction && $this->shouldDispatchAfterCommit($job)) {
                $afterCommit[] = $outgoing;
            } else {
                $now[] = $outgoing;
            }
        }
        $this->pushAll($now, $queue);
        if ($afterCommit !== []) {
            Transactions::afterCommit($this->container, fn () => $this->pushAll($afterCommit, $queue));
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
        ReservedJobs::returnDropped();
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
            $byAddress[$this->queues->prefix . $this->address($name)] ??= $name;
        }
        try {
            $queues = array_map(fn (string $name): RsQueue => $this->queues->open($this->address($name)), $byAddress);
            $list = array_values($queues);
            $job = match (true) {
                $loop === null => RsQueue::popAny($list, $index === 0 ? $this->blockFor ?? 0.0 : 0.0),
                $startsRound => $loop->awaitJob($list, $this->blockFor),
                default => $loop->takeJob($list),
            };
            while ($job !== null && !BulkTransaction::admits($job, $queues[$job->queue()], $this->queues->backend)) {
                $job = $loop === null ? RsQueue::popAny($list, 0.0) : $loop->takeJob($list);
            }
        } catch (Throwable $error) {
            throw $this->queues->blame->annotate($error);
        }
        return $job === null ? null : new Job($this->container, $job, $this->connectionName, $byAddress[$job->queue()]);
    }

    public function clear(mixed $queue = null): int
    {
        return $this->queues->run($this->address($queue), static fn (RsQueue $queue): int => $queue->clear());
    }

    /** @return array<array-key, mixed> */
    protected function createPayloadArray(mixed $job, mixed $queue, mixed $data = ''): array
    {
        $job = is_object($job) ? $job : (string) $job;
        return parent::createPayloadArray($job, (string) $queue, $data) + Placement::ofJob($job)->payloadFields();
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
            $payload = $this->payloadOf($job, $data, $queue, $delay);
            $push = function (string $body) use ($queue, $delay, $unique): string {
                try {
                    $id = $this->pushPayload($body, $queue, $delay);
                    $unique?->succeed();
                    return $id;
                } finally {
                    $unique?->releaseUnlessQueued();
                }
            };
            // @mago-expect analysis:mixed-argument (listeners get the queue as it was given, null included)
            return $this->enqueueUsing($job, $payload, $queue, $this->wholeSeconds($delay), $push);
        } catch (Throwable $failure) {
            $unique?->releaseUnlessQueued();
            throw $failure;
        }
    }

    private function payloadOf(object|string $job, mixed $data, mixed $queue, mixed $delay): string
    {
        // @mago-expect analysis:too-many-arguments (later versions take the delay too)
        return $this->createPayload($job, $this->name($queue), $data, $this->wholeSeconds($delay));
    }

    private function pushPayload(mixed $payload, mixed $queue, mixed $delay): string
    {
        $placement = Placement::ofPayload($payload);
        $push = static fn (RsQueue $queue): string
            => $queue->push($payload, Loose::secondsUntil($delay), null, $placement->priority, $placement->group());
        return $this->queues->run($this->address($queue), $push);
    }

    /** @param list<Outgoing> $jobs */
    private function pushAll(array $jobs, mixed $queue): void
    {
        foreach ($jobs as $job) {
            $this->raise('raiseJobQueueingEvent', $job, $queue, null);
        }
        foreach ($jobs === [] ? [] : Bulk::push($this->queues, $this->address($queue), $jobs) as $place => $id) {
            $this->raise('raiseJobQueuedEvent', $jobs[$place], $queue, $id);
        }
    }

    /** Each version of Laravel gives these methods other parameters, under the same names. */
    private function raise(string $name, Outgoing $job, mixed $queue, ?string $id): void
    {
        if (method_exists($this, $name)) {
            $method = new ReflectionMethod($this, $name);
            $known = ['queue' => $queue, 'jobId' => $id, 'job' => $job->job, 'payload' => $job->payload];
            $known['delay'] = $this->wholeSeconds($job->delay);
            $find = static fn (ReflectionParameter $parameter): mixed => $known[$parameter->name] ?? null;
            $method->invokeArgs($this, array_map($find, $method->getParameters()));
        }
    }

    private function wholeSeconds(mixed $delay): ?int
    {
        return $delay === null ? null : $this->secondsUntil($delay);
    }

    /** Where the jobs are. Newer versions of Laravel can forward one queue to another. */
    private function address(mixed $queue): string
    {
        $name = $this->name($queue);
        return method_exists($this, 'resolveQueue') ? (string) $this->resolveQueue($name) : $name;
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
