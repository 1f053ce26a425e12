<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Scope;
use RsIpc\Operations\Shares;
use Symfony\Component\Console\Helper\Helper;

/**
 * Users' bytes, and figures, as a terminal shows them.
 *
 * @internal
 * @psalm-import-type Storage from Scope
 */
final class Text
{
    /** As printable(), and different bytes stay different. */
    public static function escaped(string $bytes): string
    {
        return self::printable(str_replace('\\', '\\\\', $bytes));
    }

    /** The reverse of escaped(), for a name that was copied from a list. */
    public static function unescaped(string $text): string
    {
        return (string) preg_replace_callback(
            '/\\\\(?:\\\\|x([0-9a-f]{2}))/',
            static fn (array $match): string => isset($match[1]) ? (string) hex2bin($match[1]) : '\\',
            $text,
        );
    }

    /** Writes as \xNN whatever could steer a terminal, break a line or is not UTF-8. */
    public static function printable(string $bytes): string
    {
        return (string) preg_replace_callback(
            preg_match('//u', $bytes) ? '/[\p{C}\p{Zl}\p{Zp}]/u' : '/[^ -~]/',
            static fn (array $match): string => '\x' . implode('\x', str_split(bin2hex($match[0] ?? ''), 2)),
            $bytes,
        );
    }

    /**
     * @param list<string> $headings
     * @param list<list<string|int|null>> $rows
     */
    public static function columns(array $headings, array $rows): string
    {
        $shown = static fn (string|int|null $cell): string => self::escaped((string) ($cell ?? '-'));
        $rows = [$headings, ...array_map(static fn (array $row): array => array_map($shown, $row), $rows)];
        $lines = array_fill(0, count($rows), '');
        foreach (array_keys($headings) as $column) {
            $cells = array_column($rows, $column);
            $width = max(0, ...array_map(Helper::width(...), $cells));
            foreach ($cells as $line => $cell) {
                $lines[$line] .= $cell . str_repeat(' ', max(0, $width - Helper::width($cell)) + 2);
            }
        }
        return implode("\n", array_map(rtrim(...), $lines));
    }

    public static function duration(?float $seconds): ?string
    {
        return match (true) {
            $seconds === null => null,
            $seconds < 120 => sprintf('%.1F s', max(0.0, $seconds)),
            $seconds < 7200 => sprintf('%d min', $seconds / 60),
            default => sprintf('%.1F h', $seconds / 3600),
        };
    }

    public static function since(?float $time): ?string
    {
        return self::duration($time === null ? null : microtime(true) - $time);
    }

    public static function bytes(int|float|null $bytes): ?string
    {
        return match (true) {
            $bytes === null => null,
            $bytes < 2 ** 20 => sprintf('%d KiB', ceil($bytes / 2 ** 10)),
            $bytes < 2 ** 30 => sprintf('%.1F MiB', $bytes / 2 ** 20),
            default => sprintf('%.1F GiB', $bytes / 2 ** 30),
        };
    }

    public static function percent(?float $share): ?string
    {
        return $share === null ? null : sprintf('%d%%', round(100 * $share));
    }

    /** @param Storage $storage */
    public static function usage(array $storage): string
    {
        [$used, $limit] = [self::bytes($storage['used']), self::bytes($storage['limit'])];
        $fill = self::percent(Shares::storageFill($storage) ?? 1.0);
        return $limit === null ? "$used (no limit)" : "$used of $limit ($fill full)";
    }

    /** Whatever of a stored value JSON can hold. */
    public static function json(mixed $value): string
    {
        $flags = JSON_PARTIAL_OUTPUT_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES;
        return (string) json_encode($value, $flags | JSON_UNESCAPED_UNICODE);
    }

    /** One word that bash reads back as these bytes. */
    public static function shellWord(string $bytes): string
    {
        return self::printable($bytes) === $bytes
            ? "'" . str_replace("'", "'\\''", $bytes) . "'"
            : "$'" . str_replace("'", "\\'", self::escaped($bytes)) . "'";
    }
}
