<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use BadMethodCallException;
use Illuminate\Queue\Jobs\InspectedJob;
use Illuminate\Support\Collection;
use RsQueue;

/**
 * What a connection tells of its jobs. One that its group holds back counts as delayed. A count that a broker does
 * not know is null, and adds nothing to a sum.
 *
 * @internal
 */
trait InspectsJobs
{
    private const PAGE = 500;

    private readonly Queues $queues;

    public function size(mixed $queue = null): int
    {
        $counts = $this->counts($queue);
        return $counts['ready'] + (int) $counts['delayed'] + (int) $counts['running'];
    }

    public function pendingSize(mixed $queue = null): int
    {
        return $this->counts($queue)['ready'];
    }

    public function delayedSize(mixed $queue = null): ?int
    {
        return $this->counts($queue)['delayed'];
    }

    public function reservedSize(mixed $queue = null): ?int
    {
        return $this->counts($queue)['running'];
    }

    public function creationTimeOfOldestPendingJob(mixed $queue = null): ?int
    {
        $time = $this->counts($queue)['oldestReadyAt'];
        return $time === null ? null : (int) $time;
    }

    public function totalSize(): int
    {
        return $this->total('ready', 'delayed', 'running');
    }

    public function totalPendingSize(): int
    {
        return $this->total('ready');
    }

    public function totalDelayedSize(): int
    {
        return $this->total('delayed');
    }

    public function totalReservedSize(): int
    {
        return $this->total('running');
    }

    public function pendingJobs(mixed $queue = null): Collection
    {
        return new Collection($this->inspect('ready', $this->address($queue), $this->name($queue)));
    }

    public function delayedJobs(mixed $queue = null): Collection
    {
        return new Collection($this->inspect('delayed', $this->address($queue), $this->name($queue)));
    }

    public function reservedJobs(mixed $queue = null): Collection
    {
        return new Collection($this->inspect('running', $this->address($queue), $this->name($queue)));
    }

    public function allPendingJobs(): Collection
    {
        return $this->inspectAll('ready');
    }

    public function allDelayedJobs(): Collection
    {
        return $this->inspectAll('delayed');
    }

    public function allReservedJobs(): Collection
    {
        return $this->inspectAll('running');
    }

    abstract private function name(mixed $queue): string;

    abstract private function address(mixed $queue): string;

    /** @return array{ready: int, delayed: ?int, running: ?int, failed: ?int, oldestReadyAt: ?float} */
    private function counts(mixed $queue): array
    {
        return $this->queues->run($this->address($queue), static fn (RsQueue $queue): array => $queue->counts());
    }

    /** @param 'ready'|'delayed'|'running' ...$states */
    private function total(string ...$states): int
    {
        $total = 0;
        foreach ($this->queues->counts() as $counts) {
            foreach ($states as $state) {
                $total += (int) $counts[$state];
            }
        }
        return $total;
    }

    /** @param 'ready'|'delayed'|'running' $state */
    private function inspectAll(string $state): Collection
    {
        $inspect = fn (int|string $name): array => $this->inspect($state, (string) $name, (string) $name);
        return new Collection(array_merge(...array_map($inspect, array_keys($this->queues->counts()))));
    }

    /**
     * @param 'ready'|'delayed'|'running' $state
     * @return list<mixed> Laravel's InspectedJob objects
     * @mago-expect analysis:non-existent-class-like
     * @mago-expect analysis:non-existent-method
     */
    private function inspect(string $state, string $address, string $name): array
    {
        if (!class_exists(InspectedJob::class)) {
            throw new BadMethodCallException('Listing the jobs of a queue needs Laravel 13.');
        }
        return $this->queues->run($address, static function (RsQueue $queue) use ($state, $name): array {
            [$jobs, $cursor] = [[], null];
            do {
                $page = $queue->jobs($state, self::PAGE, $cursor);
                foreach ($page as ['cursor' => $cursor, 'id' => $id, 'payload' => $payload, 'attempts' => $attempts]) {
                    if (!BulkTransaction::isMarker($id)) {
                        $jobs[] = InspectedJob::fromPayload((string) $payload, $attempts, $name);
                    }
                }
            } while ($page !== []);
            return $jobs;
        });
    }
}
