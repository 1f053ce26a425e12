<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsAtomic;
use RsQueue;
use RsRateLimiter;
use RsSharedTable;
use RuntimeException;
use SensitiveParameter;

/** @internal Opens what an operator names, without creating a misspelt one or growing a small one. */
final class Existing
{
    private const SMALLEST_SIZE = 65536;
    private const CUT_MARK = '…';

    public static function atomic(string $name, #[SensitiveParameter] string $backend): RsAtomic
    {
        self::expect('atomic', $name, $backend);
        return new RsAtomic($name, backend: $backend);
    }

    public static function table(string $name, #[SensitiveParameter] string $backend): RsSharedTable
    {
        self::expect('table', $name, $backend);
        return new RsSharedTable($name, self::SMALLEST_SIZE, backend: $backend);
    }

    /** The application's classes are not here, and their code must not run as the operator. */
    public static function queue(string $name, #[SensitiveParameter] string $backend): RsQueue
    {
        self::expect('queue', $name, $backend);
        return new RsQueue($name, size: self::SMALLEST_SIZE, allowedClasses: false, backend: $backend);
    }

    /** The rate belongs to each object, and is not stored. */
    public static function limiter(string $name, #[SensitiveParameter] string $backend): RsRateLimiter
    {
        self::expect('limiter', $name, $backend);
        return new RsRateLimiter($name, 1, 1.0, backend: $backend);
    }

    /** @param 'limiter'|'atomic'|'table'|'queue' $kind */
    private static function expect(string $kind, string $name, #[SensitiveParameter] string $backend): void
    {
        $inventory = rsipc_inspect($backend);
        $entries = match ($kind) {
            'atomic' => $inventory['atomics'],
            'limiter' => $inventory['limiters'],
            'table' => $inventory['tables'],
            'queue' => $inventory['queues'],
        };
        foreach ($entries as ['name' => $shown]) {
            if (self::isShownAs($name, $shown)) {
                return;
            }
        }
        foreach ($inventory['unreadable'] as $it) {
            if ($it['kind'] === $kind && self::isShownAs($name, $it['name'])) {
                throw new RuntimeException($it['error']);
            }
        }
        throw new RuntimeException("There is no $kind \"$name\". `rsipc status` lists them.");
    }

    private static function isShownAs(string $name, string $shown): bool
    {
        $isCut = str_ends_with($shown, self::CUT_MARK);
        return $isCut ? str_starts_with($name, substr($shown, 0, -strlen(self::CUT_MARK))) : $name === $shown;
    }
}
