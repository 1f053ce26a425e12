<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Console\Text;

/** @internal Users' bytes as text of a bounded length. */
final class Display
{
    public const MOST_BYTES = 16384;

    /** @return array{text: string, ref: string} what people see, and what the page sends back */
    public static function name(string $bytes, ?string $label = null): array
    {
        return ['text' => self::line($label ?? $bytes), 'ref' => rawurlencode($bytes)];
    }

    public static function line(string $bytes, int $most = 1024): string
    {
        return Text::printable(self::cut($bytes, $most));
    }

    /** Keeps line breaks and tabs. */
    public static function lines(string $bytes, int $most = self::MOST_BYTES): string
    {
        $printable = static fn (array $match): string => Text::printable((string) ($match[0] ?? ''));
        return (string) preg_replace_callback('/[^\n\t]+/', $printable, self::cut($bytes, $most));
    }

    /**
     * Applies line() to each string.
     *
     * @param array<array-key, mixed> $fields
     * @return array<array-key, mixed>
     */
    public static function fields(array $fields): array
    {
        return array_map(static fn (mixed $value): mixed => match (true) {
            is_string($value) => self::line($value),
            is_array($value) => self::fields($value),
            is_float($value) && !is_finite($value) => null,
            default => $value,
        }, $fields);
    }

    /** Between two characters. */
    private static function cut(string $bytes, int $most): string
    {
        if (strlen($bytes) <= $most) {
            return $bytes;
        }
        $end = $most;
        while ($end > max(0, $most - 3) && (ord($bytes[$end]) & 0xC0) === 0x80) {
            $end--;
        }
        return substr($bytes, 0, $end) . '... (' . number_format(strlen($bytes)) . ' bytes in all)';
    }
}
