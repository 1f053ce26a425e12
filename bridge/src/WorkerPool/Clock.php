<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

/** @internal Seconds on the monotonic clock, which a process shares with its forks. */
final class Clock
{
    public static function now(): float
    {
        return (float) hrtime(true) / 1e9;
    }

    /** A signal may end it early. It sleeps for a minute at most, since usleep() wraps at 32 bits. */
    public static function nap(float $seconds): void
    {
        usleep(max(0, (int) ceil(1e6 * min($seconds, 60.0))));
    }

    public static function sleep(float $seconds): void
    {
        $end = self::now() + $seconds;
        while (($left = $end - self::now()) > 0) {
            self::nap($left);
        }
    }
}
