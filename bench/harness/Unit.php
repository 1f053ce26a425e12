<?php

declare(strict_types=1);

namespace RsIpc\Bench;

enum Unit: string
{
    case Seconds = 'seconds';
    case Bytes = 'bytes';
    case Percent = 'percent';
    case Count = 'count';
    /** The one unit of which more is better, which turns the ratio round. */
    case PerSecond = 'per second';

    public function format(float $value): string
    {
        $size = abs($value);
        return match ($this) {
            self::Seconds => match (true) {
                $size < 1e-6 => sprintf('%.1f ns', $value * 1e9),
                $size < 1e-4 => sprintf('%.2f µs', $value * 1e6),
                default => sprintf('%.2f ms', $value * 1e3),
            },
            self::Bytes => $size < 1e6 ? sprintf('%.0f kB', $value / 1e3) : sprintf('%.2f MB', $value / 1e6),
            self::Percent => sprintf('%.2f%%', $value),
            self::Count => number_format($value, floor($value) === $value ? 0 : 2),
            self::PerSecond => number_format($value) . '/s',
        };
    }
}
