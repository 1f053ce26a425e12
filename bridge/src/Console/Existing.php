<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsAtomic;
use RsQueue;
use RsSharedTable;
use RuntimeException;

/** @internal Opens what an operator names, without creating a misspelt one or growing a small one. */
final class Existing
{
    private const SMALLEST_SIZE = 65536;
    private const CUT_MARK = '…';

    public static function atomic(string $name, string $backend): RsAtomic
    {
        self::expect('atomic', $name, rsipc_inspect($backend)['atomics']);
        return new RsAtomic($name, backend: $backend);
    }

    public static function table(string $name, string $backend): RsSharedTable
    {
        self::expect('table', $name, rsipc_inspect($backend)['tables']);
        return new RsSharedTable($name, self::SMALLEST_SIZE, backend: $backend);
    }

    /** The application's classes are not here, and their code must not run as the operator. */
    public static function queue(string $name, string $backend): RsQueue
    {
        self::expect('queue', $name, rsipc_inspect($backend)['queues']);
        return new RsQueue($name, size: self::SMALLEST_SIZE, allowedClasses: false, backend: $backend);
    }

    /** @param list<array{name: string, ...}> $entries */
    private static function expect(string $kind, string $name, array $entries): void
    {
        foreach ($entries as ['name' => $shown]) {
            $isCut = str_ends_with($shown, self::CUT_MARK);
            if ($isCut ? str_starts_with($name, substr($shown, 0, -strlen(self::CUT_MARK))) : $name === $shown) {
                return;
            }
        }
        throw new RuntimeException("There is no $kind \"$name\". `rsipc status` lists them.");
    }
}
