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

    public function format(float $value, int $digits = 3): string
    {
        // Rounded first, so that 999.9 ns becomes 1 µs.
        $size = abs(self::rounded($value, $digits));
        [$scale, $suffix] = match ($this) {
            self::Seconds => match (true) {
                $size < 1e-6 => [1e9, ' ns'],
                $size < 1e-3 => [1e6, ' µs'],
                default => [1e3, ' ms'],
            },
            self::Bytes => $size < 1e6 ? [1e-3, ' kB'] : [1e-6, ' MB'],
            self::Percent => [1.0, '%'],
            self::Count => [1.0, ''],
            self::PerSecond => $size < 1e6 ? [1.0, '/s'] : [1e-6, ' million/s'],
        };
        $isWhole = $this === self::Count && floor($value) === $value;
        return ($isWhole ? number_format($value) : self::significant($value * $scale, $digits)) . $suffix;
    }

    public static function significant(float $value, int $digits): string
    {
        $rounded = self::rounded($value, $digits);
        return number_format($rounded, $rounded === 0.0 ? 0 : max(0, $digits - 1 - (int) floor(log10(abs($rounded)))));
    }

    private static function rounded(float $value, int $digits): float
    {
        return floatval(sprintf('%.' . ($digits - 1) . 'e', $value));
    }
}
