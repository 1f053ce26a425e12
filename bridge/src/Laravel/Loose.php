<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use DateInterval;
use DateTimeInterface;
use Illuminate\Support\Carbon;
use InvalidArgumentException;

/**
 * Laravel's contracts have no types, and its callers pass strings for numbers and null for zero.
 *
 * @internal
 */
final class Loose
{
    public static function number(mixed $value): int|float
    {
        if (is_numeric($value)) {
            return is_string($value) ? $value + 0 : $value;
        }
        return $value === null || is_bool($value)
            ? (int) $value
            : throw new InvalidArgumentException('Expected a number, but got ' . get_debug_type($value) . '.');
    }

    /** For a back-off, which is a list of seconds with commas. */
    public static function roundUpEach(string $list): string
    {
        $roundUp = static fn (string $seconds): int => (int) ceil(floatval($seconds));
        return implode(',', array_map($roundUp, explode(',', $list)));
    }

    /** Seconds from now, with the fractions that Laravel's own secondsUntil() drops. */
    public static function secondsUntil(mixed $time, ?Carbon $now = null): int|float
    {
        if (!$time instanceof DateTimeInterface && !$time instanceof DateInterval) {
            return max(0, self::number($time));
        }
        $now ??= Carbon::now();
        $end = $time instanceof DateInterval ? $now->copy()->add($time) : $time;
        $microseconds = (int) $end->format('u') - (int) $now->format('u');
        return max(0, $end->getTimestamp() - $now->getTimestamp() + $microseconds / 1_000_000);
    }
}
