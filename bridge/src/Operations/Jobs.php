<?php

declare(strict_types=1);

namespace RsIpc\Operations;

use Generator;
use RsQueue;
use RsUnsupportedException;

/**
 * One queue's jobs, with those that its framework has failed. No stored object is instantiated.
 *
 * @internal
 * @psalm-type State = 'delayed'|'ready'|'running'|'done'|'failed'
 * @psalm-type Job = array{
 *     state: State, attempts: ?int, progress: float, message: ?string, result: mixed, error: ?string, trace?: string,
 *     id: string, cursor: string, payload: mixed, priority: int, group: ?string, pushedAt: ?float, dueAt: ?float,
 *     worker: ?string,
 * }
 */
final class Jobs
{
    public const STATES = ['running', 'ready', 'delayed', 'failed', 'done'];

    /** Few, since a payload may take 64 MiB. */
    private const PAGE = 20;
    /** Start the cursors of failed jobs. Those of the queue itself come first. */
    private const IN_QUEUE = 'q';
    private const IN_STORE = 's';

    /** @param list<string> $capabilities */
    public function __construct(
        public readonly string $name,
        private readonly RsQueue $queue,
        private readonly array $capabilities,
        private readonly ?FailedJobStore $store,
    ) {
    }

    /** @return Job a failed one, of which no more is known */
    public static function failure(string $id, string $cursor, mixed $payload, ?string $error): array
    {
        return [
            'state' => 'failed',
            'attempts' => null,
            'progress' => 0.0,
            'message' => null,
            'result' => null,
            'error' => $error,
            'id' => $id,
            'cursor' => $cursor,
            'payload' => $payload,
            'priority' => 0,
            'group' => null,
            'pushedAt' => null,
            'dueAt' => null,
            'worker' => null,
        ];
    }

    /** False on a broker, which shows only failed jobs. */
    public function canList(): bool
    {
        return in_array('list', $this->capabilities, true);
    }

    /**
     * As RsQueue::jobs(), so not for a broker.
     *
     * @return list<Job>
     */
    public function page(string $state, int $limit, ?string $after = null): array
    {
        if ($state !== 'failed') {
            $areFailed = $state === 'ready' && $this->store?->isKeptIn($this->name);
            /** @var State $state the extension refuses any other */
            return $areFailed ? [] : $this->queue->jobs($state, $limit, $after);
        }
        $position = $after === null || $after === self::IN_STORE ? null : substr($after, 1);
        $isInStore = str_starts_with($after ?? '', self::IN_STORE);
        $jobs = $isInStore ? [] : self::marked(self::IN_QUEUE, $this->queue->jobs('failed', $limit, $position));
        if (count($jobs) < $limit && $this->store !== null) {
            $more = $this->store->page($this->name, $limit - count($jobs), $isInStore ? $position : null);
            return [...$jobs, ...self::marked(self::IN_STORE, $more)];
        }
        return $jobs;
    }

    /**
     * It ends even while jobs keep coming, since it gives no more than there were.
     *
     * @param int $expected how many the caller will take, which a broker then hands out in one read
     * @return Generator<int, Job>
     */
    public function each(string $state, int $expected = self::PAGE): Generator
    {
        $after = null;
        if ($state === 'failed' && !$this->canList()) {
            yield from $this->eachFailedOnBroker($expected);
            $after = self::IN_STORE;
        }
        /** @var int $left */
        $left = $state === 'failed' ? PHP_INT_MAX : $this->queue->counts()[$state] ?? PHP_INT_MAX;
        while ($left > 0 && ($page = $this->page($state, min(self::PAGE, $left), $after)) !== []) {
            foreach ($page as $job) {
                $after = $job['cursor'];
                $left--;
                yield $job;
            }
        }
    }

    public function requeue(string $id): bool
    {
        return $this->queue->requeue($id) || $this->store?->requeue($this->name, $id) === true;
    }

    public function cancel(string $id): bool
    {
        return $this->queue->cancel($id);
    }

    public function forget(string $id): bool
    {
        try {
            return $this->queue->forget($id) || $this->store?->forget($this->name, $id) === true;
        } catch (RsUnsupportedException $lack) {
            return $this->store?->forget($this->name, $id) ?: throw $lack;
        }
    }

    public function pause(): void
    {
        $this->queue->pause();
    }

    public function resume(): void
    {
        $this->queue->resume();
    }

    /**
     * Each read starts afresh and goes further, since reading can change a quorum queue's order.
     *
     * @return Generator<int, Job>
     */
    private function eachFailedOnBroker(int $limit): Generator
    {
        $seen = [];
        do {
            $known = count($seen);
            foreach ($this->queue->failed($limit) as $id => $job) {
                if (!array_key_exists($id, $seen)) {
                    $seen[$id] = true;
                    yield self::failure((string) $id, '', $job['payload'], $job['error']);
                }
            }
            $limit *= 2;
        } while (count($seen) > $known);
    }

    /**
     * @param list<Job> $jobs
     * @return list<Job>
     */
    private static function marked(string $mark, array $jobs): array
    {
        foreach ($jobs as $position => $job) {
            $job['cursor'] = $mark . $job['cursor'];
            $jobs[$position] = $job;
        }
        return $jobs;
    }
}
