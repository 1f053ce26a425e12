<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use RsIpc\Support\Dsn;
use RsSharedTable;

/**
 * How the drivers divide a namespace's max_size. Each cache may take a quarter, so those of several prefixes could
 * take it all. Then they give way to what is not a cache.
 *
 * @internal
 */
final class Room
{
    public const CACHE = 'laravel-cache:';

    /** The limit of an evicting table without a size. Null where the back end has none. */
    public static function defaultLimit(Dsn $dsn): ?int
    {
        // Nothing writes to this name, so it never exists.
        return self::isDivided($dsn)
            ? (new RsSharedTable('laravel-limit', evict: true, backend: $dsn->reveal()))->stats()['limit']
            : null;
    }

    /** Empties the largest cache that has no settings, if those together have more than one's share. */
    public static function reclaim(Dsn $dsn): bool
    {
        $share = self::defaultLimit($dsn);
        $sizes = [];
        foreach ($share === null ? [] : rsipc_inspect($dsn->reveal(), holds: false)['tables'] as $table) {
            if (str_starts_with($table['name'], self::CACHE) && $table['limit'] === $share) {
                $sizes[$table['name']] = (int) $table['size'];
            }
        }
        if (count($sizes) < 2 || array_sum($sizes) <= (int) $share) {
            return false;
        }
        arsort($sizes);
        (new RsSharedTable(array_key_first($sizes), backend: $dsn->reveal()))->clear();
        return true;
    }

    public static function isDivided(Dsn $dsn): bool
    {
        return $dsn->hasScheme('local', 'shm');
    }
}
