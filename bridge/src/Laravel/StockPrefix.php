<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use LogicException;
use RsIpc\Support\Dsn;
use RsSharedTable;
use RsUnsupportedException;

/**
 * Applications that never chose a name all have the same prefix. The first to use it on a back end keeps it.
 *
 * @internal
 */
final class StockPrefix
{
    /** What each version of Laravel makes of its stock APP_NAME, or of an empty one. */
    private const PATTERN = '/^\s*(laravel)?[-_:]*(cache)?[-_:]*\s*$/i';
    private const TABLE = 'laravel-applications';
    private const TABLE_SIZE = 65536;
    private const MAX_FINGERPRINTS = 32;

    /**
     * @param 'cache'|'queue' $driver
     * @throws LogicException when the prefix is another application's
     */
    public static function claim(Dsn $dsn, Installation $installation, string $driver, string $prefix): void
    {
        if (!preg_match(self::PATTERN, $prefix)) {
            return;
        }
        try {
            $claims = new RsSharedTable(self::TABLE, self::TABLE_SIZE, allowedClasses: false, backend: $dsn->reveal());
        } catch (RsUnsupportedException) {
            // A back end without tables has no data to mix up.
            return;
        }
        $key = "$driver:$prefix";
        $mine = $installation->fingerprints();
        $claim = ['folder' => $installation->folder, 'fingerprints' => $mine];
        /** @var array{folder: string, fingerprints: list<string>}|null $first */
        $first = $claims->get($key);
        while ($first === null) {
            /** @var array{folder: string, fingerprints: list<string>}|null $first */
            $first = $claims->add($key, $claim) ? $claim : $claims->get($key);
        }
        if (array_intersect($mine, $first['fingerprints']) === []) {
            throw new LogicException(self::refusal($driver, $prefix, $first['folder']));
        }
        // The next release may have in common only what is new in this one. After a lost race, the next use adds it.
        if (array_diff($mine, $first['fingerprints']) !== []) {
            $all = array_unique([...$mine, ...$first['fingerprints']]);
            $claim['fingerprints'] = array_slice($all, 0, self::MAX_FINGERPRINTS);
            $claims->compareAndSet($key, $first, $claim);
        }
    }

    private static function refusal(string $driver, string $prefix, string $folder): string
    {
        return sprintf(
            'The application in %s already uses the %s prefix "%s" on this back end, so the two would share their %s.'
            . ' Give this one %s. If that was this application with another APP_KEY, run `rsipc destroy table %s`.',
            $folder,
            $driver,
            $prefix,
            $driver === 'cache' ? 'cache, sessions and locks' : 'jobs',
            $driver === 'cache'
                ? "a CACHE_PREFIX of its own in .env, or a 'prefix' in its store in config/cache.php"
                : "an APP_NAME of its own in .env, or a 'prefix' in its connection in config/queue.php",
            self::TABLE,
        );
    }
}
