<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Support\Carbon;
use RsJob;
use WeakReference;

/**
 * Keeps popped jobs until they are answered or the request ends. An RsJob returns to its queue when it is destroyed,
 * and Laravel counts on a job staying reserved when it drops its own object.
 *
 * @internal
 */
final class ReservedJobs
{
    /** Seconds, as Laravel's usual retry_after. */
    private const KEEP_DROPPED = 90;

    /** @var array<int, array{RsJob, WeakReference<Job>, int}> with the time of the pop */
    private static array $jobs = [];

    public static function keep(RsJob $job, Job $wrapper): void
    {
        self::$jobs[spl_object_id($job)] = [$job, WeakReference::create($wrapper), self::now()];
    }

    public static function forget(RsJob $job): void
    {
        unset(self::$jobs[spl_object_id($job)]);
    }

    /** For a worker between jobs. Nothing can answer these any more, and it may run for weeks. */
    public static function returnDropped(): void
    {
        foreach (self::$jobs as $id => [, $wrapper, $poppedAt]) {
            if ($wrapper->get() === null && self::now() - $poppedAt > self::KEEP_DROPPED) {
                unset(self::$jobs[$id]);
            }
        }
    }

    public static function forgetAll(): void
    {
        self::$jobs = [];
    }

    private static function now(): int
    {
        return Carbon::now()->getTimestamp();
    }
}
