<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use DateInterval;
use DateTimeInterface;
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

    public static function delay(mixed $delay): DateTimeInterface|DateInterval|int
    {
        return $delay instanceof DateTimeInterface || $delay instanceof DateInterval
            ? $delay
            : (int) self::number($delay);
    }
}
