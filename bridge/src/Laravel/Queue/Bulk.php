<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Support\Carbon;
use RsIpc\Laravel\Loose;
use RsQueue;
use RsUnsupportedException;

/**
 * Pushes a list of jobs, all or none.
 *
 * @internal
 * @psalm-type Part = array{payloads: array<int, string>, delay: float, placement: Placement}
 */
final class Bulk
{
    /** What one pushMany() takes, less the room for encoding. */
    private const MAX_JOBS = 50_000;
    private const MAX_BYTES = 60 << 20;
    /** Delays are rounded up to this many parts of a second, so that dates made one after another come out equal. */
    private const DELAY_STEPS = 100;

    /**
     * @param list<Outgoing> $jobs
     * @return list<string> their ids
     */
    public static function push(Queues $queues, string $name, array $jobs): array
    {
        $start = hrtime(true);
        $parts = self::split($jobs);
        $delayOf = static fn (float $delay): float => max(0.0, $delay - (float) (hrtime(true) - $start) / 1e9);
        $pushAll = static function (RsQueue $queue, ?BulkTransaction $transaction) use ($parts, $delayOf): array {
            $ids = [];
            foreach ($parts as ['payloads' => $payloads, 'delay' => $delay, 'placement' => $placement]) {
                $payloads = $transaction?->withIds($payloads) ?? $payloads;
                $ids[] = self::pushPart($queue, $payloads, $delayOf($delay), $placement);
            }
            return array_merge(...$ids);
        };
        return $queues->run($name, static function (RsQueue $queue) use ($queues, $jobs, $parts, $pushAll): array {
            $transaction = count($parts) > 1 ? BulkTransaction::begin($queue, $queues->backend, count($jobs)) : null;
            $push = static fn (): array => $pushAll($queue, $transaction);
            /** @var list<string> */
            return $transaction === null ? $push() : $transaction->commitAfter($push);
        });
    }

    /**
     * @param array<array-key, string> $payloads
     * @return list<string>
     */
    private static function pushPart(RsQueue $queue, array $payloads, float $delay, Placement $placement): array
    {
        [$priority, $group] = [$placement->priority, $placement->group()];
        try {
            return $queue->pushMany($payloads, $delay, $priority, $group);
        } catch (RsUnsupportedException) {
            // A broker takes jobs one by one. Whatever else it lacks, the first push is refused for.
            $push = static fn (int|string $id): string
                => $queue->push($payloads[$id], $delay, is_string($id) ? $id : null, $priority, $group);
            return array_map($push, array_keys($payloads));
        }
    }

    /**
     * Into runs of jobs that one pushMany() can take. Payloads keep their places in the list as keys.
     *
     * @param list<Outgoing> $jobs
     * @return list<Part>
     */
    private static function split(array $jobs): array
    {
        [$parts, $last, $bytes, $now] = [[], -1, 0, Carbon::now()];
        foreach ($jobs as $place => $job) {
            $delay = ceil(Loose::secondsUntil($job->delay, $now) * self::DELAY_STEPS) / self::DELAY_STEPS;
            $bytes += strlen($job->payload);
            $fits = $last >= 0
                && $parts[$last]['delay'] === $delay
                && $parts[$last]['placement']->equals($job->placement)
                && count($parts[$last]['payloads']) < self::MAX_JOBS
                && $bytes <= self::MAX_BYTES;
            if (!$fits) {
                $parts[++$last] = ['payloads' => [], 'delay' => $delay, 'placement' => $job->placement];
                $bytes = strlen($job->payload);
            }
            $parts[$last]['payloads'][$place] = $job->payload;
        }
        return array_values($parts);
    }
}
