<?php

declare(strict_types=1);

namespace RsIpc\Operations;

use RsAtomic;
use RsQueue;
use RsRateLimiter;
use RsSharedTable;
use RuntimeException;
use SensitiveParameter;

/**
 * Opens what an operator names, without creating a misspelt one or growing a small one. The application's classes
 * may not be here, and their code must not run as the operator.
 *
 * @internal
 */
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
        return new RsSharedTable($name, self::SMALLEST_SIZE, allowedClasses: false, backend: $backend);
    }

    public static function queue(string $name, #[SensitiveParameter] string $backend): RsQueue
    {
        self::expect('queue', $name, $backend);
        return self::anyQueue($name, $backend);
    }

    /** Only a push or a pause would create it. */
    public static function anyQueue(string $name, #[SensitiveParameter] string $backend): RsQueue
    {
        return new RsQueue($name, allowedClasses: false, backend: $backend);
    }

    /** The rate belongs to each object, and is not stored. */
    public static function limiter(string $name, #[SensitiveParameter] string $backend): RsRateLimiter
    {
        self::expect('limiter', $name, $backend);
        return new RsRateLimiter($name, 1, 1.0, backend: $backend);
    }

    /**
     * @param 'limiter'|'atomic'|'table'|'queue' $kind
     * @throws RuntimeException when it is there, but unreadable
     */
    public static function has(string $kind, string $name, #[SensitiveParameter] string $backend): bool
    {
        // An estimate is quick on a large Redis, but may lack what is new.
        return self::isListed($kind, $name, $backend, estimate: true)
            || self::isListed($kind, $name, $backend, estimate: false);
    }

    /** @param 'limiter'|'atomic'|'table'|'queue' $kind */
    private static function isListed(
        string $kind,
        string $name,
        #[SensitiveParameter] string $backend,
        bool $estimate,
    ): bool {
        $inventory = rsipc_inspect($backend, false, queues: $kind === 'queue' ? [$name] : null, estimate: $estimate);
        $entries = match ($kind) {
            'atomic' => $inventory['atomics'],
            'limiter' => $inventory['limiters'],
            'table' => $inventory['tables'],
            'queue' => $inventory['queues'],
        };
        foreach ($entries as ['name' => $shown]) {
            if (self::isShownAs($name, $shown)) {
                return true;
            }
        }
        foreach ($inventory['unreadable'] as $it) {
            if ($it['kind'] === $kind && self::isShownAs($name, $it['name'])) {
                throw new RuntimeException($it['error']);
            }
        }
        return false;
    }

    public static function missing(string $kind, string $name, string $status = 'rsipc status'): RuntimeException
    {
        return new RuntimeException("There is no $kind \"$name\". `$status` lists them.");
    }

    /** @param 'limiter'|'atomic'|'table'|'queue' $kind */
    private static function expect(string $kind, string $name, #[SensitiveParameter] string $backend): void
    {
        if (!self::has($kind, $name, $backend)) {
            throw self::missing($kind, $name);
        }
    }

    private static function isShownAs(string $name, string $shown): bool
    {
        $isCut = str_ends_with($shown, self::CUT_MARK);
        return $isCut ? str_starts_with($name, substr($shown, 0, -strlen(self::CUT_MARK))) : $name === $shown;
    }
}
