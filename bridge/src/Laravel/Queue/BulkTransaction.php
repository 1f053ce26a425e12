<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Closure;
use RsBackendException;
use RsException;
use RsIpc\Laravel\Backend;
use RsJob;
use RsLock;
use RsQueue;
use RsUnsupportedException;
use Throwable;

/**
 * Makes several pushes all or none, for jobs that one pushMany() cannot take.
 *
 * The pusher holds a bound lock, and adds a marker: a delayed job. The ids of the jobs that follow start with the
 * marker's, and forgetting the marker commits them. A worker that pops such a job waits for the lock. If the marker
 * is still there then, the pusher failed or died, and the worker removes the jobs and, last, the marker.
 *
 * @internal
 */
final class BulkTransaction
{
    /** A marker's id has the number of jobs. A job's adds its place. */
    private const ID = '/^(bulk-[0-9a-f]{32}-(\d+))(:\d+)?$/D';
    /** Seconds until a marker that no job has led to is popped itself. */
    private const MARKER_DELAY = 3600.0;
    /** Seconds that a worker waits for the pusher, before it puts the job back and sees to others. */
    private const PATIENCE = 2.0;

    private readonly RsLock $lock;

    private function __construct(
        private readonly RsQueue $queue,
        Backend $backend,
        private readonly string $marker,
        private readonly int $count,
    ) {
        $this->lock = new RsLock("laravel-$marker", backend: $backend->dsn()->reveal());
    }

    /** Null on a back end without locks or ids. */
    public static function begin(RsQueue $queue, Backend $backend, int $count): ?self
    {
        try {
            $transaction = new self($queue, $backend, 'bulk-' . bin2hex(random_bytes(16)) . "-$count", $count);
            $transaction->lock->acquire();
            $queue->add($transaction->marker, null, self::MARKER_DELAY);
            return $transaction;
        } catch (RsUnsupportedException) {
            return null;
        }
    }

    /** Whether a job that was popped may run. If not, it has been answered. */
    public static function admits(RsJob $job, RsQueue $queue, Backend $backend): bool
    {
        $match = [];
        if (!preg_match(self::ID, $job->id(), $match)) {
            return true;
        }
        /** @var array{string, string, numeric-string} $match */
        $transaction = new self($queue, $backend, $match[1], (int) $match[2]);
        if (!$transaction->lock->tryAcquire(self::PATIENCE, shared: true)) {
            $job->release();
            return false;
        }
        $transaction->lock->release();
        if ($queue->status($transaction->marker) === null) {
            return true;
        }
        $job->id() === $transaction->marker ? $job->release(self::MARKER_DELAY) : $job->ack();
        $transaction->rollBack();
        return false;
    }

    public static function isMarker(string $id): bool
    {
        return preg_match(self::ID, $id) === 1 && !str_contains($id, ':');
    }

    /**
     * @param array<int, string> $payloads by their places among all the jobs
     * @return array<string, string>
     */
    public function withIds(array $payloads): array
    {
        return array_combine(array_map($this->idOf(...), array_keys($payloads)), $payloads);
    }

    /**
     * @template T
     * @param Closure(): T $push
     * @return T
     */
    public function commitAfter(Closure $push): mixed
    {
        try {
            $result = $push();
            if (!$this->lock->isHeld() || !$this->queue->forget($this->marker)) {
                throw new RsBackendException('The jobs were not queued: their pusher was taken for dead meanwhile');
            }
        } catch (Throwable $failure) {
            try {
                $this->rollBack();
            } catch (RsException) {
                // The marker is still there, so a worker does it.
            }
            throw $failure;
        } finally {
            $this->lock->release();
        }
        $this->sync();
        return $result;
    }

    /** A job that a worker has popped cannot be forgotten. That worker comes here too, and the last one finishes. */
    private function rollBack(): void
    {
        $isComplete = true;
        for ($place = 0; $place < $this->count; $place++) {
            $id = $this->idOf($place);
            $isComplete = ($this->queue->forget($id) || $this->queue->status($id) === null) && $isComplete;
        }
        if ($isComplete) {
            $this->queue->forget($this->marker);
        }
    }

    /** Only a push waits for the disk or the replicas, and with that for all that came before it. */
    private function sync(): void
    {
        $empty = 'bulk-' . bin2hex(random_bytes(16)) . '-0';
        try {
            $this->queue->add($empty, null, self::MARKER_DELAY);
            $this->queue->forget($empty);
        } catch (RsException) {
            // The jobs are committed, and may be running.
        }
    }

    private function idOf(int $place): string
    {
        return "$this->marker:$place";
    }
}
