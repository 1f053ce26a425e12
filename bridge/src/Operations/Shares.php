<?php

declare(strict_types=1);

namespace RsIpc\Operations;

/**
 * Shares from 0 to 1, worked out the same way wherever they are shown. Null is unknown.
 *
 * @internal
 * @psalm-import-type Storage from Scope
 * @psalm-import-type Table from Scope
 */
final class Shares
{
    /** @param Storage $storage New data is refused at 1. */
    public static function storageFill(array $storage): ?float
    {
        return $storage['free'] === null ? null : self::of($storage['used'], $storage['used'] + $storage['free']);
    }

    /** @param Table $table */
    public static function tableFill(array $table): ?float
    {
        return self::of($table['used'], $table['limit']);
    }

    /** @param Table $table */
    public static function hitRate(array $table): ?float
    {
        return self::of($table['hits'], (int) $table['hits'] + (int) $table['misses']);
    }

    private static function of(?int $part, ?int $whole): ?float
    {
        return $part === null || !$whole ? null : min(1.0, (float) ($part / $whole));
    }
}
