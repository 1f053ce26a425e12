<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use LogicException;
use RsFullException;
use RsIpc\Support\Dsn;
use RsQueue;
use RsSharedTable;
use RsUnsupportedException;

/**
 * Applications that never chose a name all have the same prefix. The first to use it on a back end keeps it.
 *
 * @internal
 * @psalm-type Claim = array{folder: string, fingerprints: list<string>}
 */
final class StockPrefix
{
    public const NAME = 'laravel-applications';

    /** What each version of Laravel makes of its stock APP_NAME, or of an empty one. */
    private const PATTERN = '/^\s*(laravel)?[-_:]*(cache)?[-_:]*\s*$/i';
    private const MAX_FINGERPRINTS = 32;
    /** Seconds by which a claim that is kept as a job is delayed: for ever, in effect. */
    private const NEVER_DUE = 3e9;

    /**
     * @param 'cache'|'queue' $driver
     * @throws LogicException when the prefix is another application's
     */
    public static function claim(Dsn $dsn, Installation $installation, string $driver, string $prefix): void
    {
        if (!preg_match(self::PATTERN, $prefix)) {
            return;
        }
        $mine = ['folder' => $installation->folder, 'fingerprints' => $installation->fingerprints()];
        // Jobs on disk outlast a reboot, and a table does not.
        $isOnDisk = $driver === 'queue' && $dsn->hasScheme('local');
        try {
            $claims = new RsSharedTable(self::NAME, allowedClasses: false, backend: ($dsn->status() ?? $dsn)->reveal());
            $first = self::settle($claims, "$driver:$prefix", $mine, $isOnDisk ? $dsn : null);
        } catch (RsUnsupportedException | RsFullException) {
            // There is nowhere to keep a claim, and so nobody has one.
            return;
        }
        if (!self::matches($first, $mine)) {
            throw new LogicException(self::refusal($driver, $prefix, $first['folder'], $isOnDisk));
        }
    }

    /**
     * @param Claim $mine
     * @return Claim the one that stands
     */
    private static function settle(RsSharedTable $claims, string $key, array $mine, ?Dsn $disk): array
    {
        /** @var Claim|null $first */
        $first = $claims->get($key);
        while ($first === null) {
            $claim = $disk === null ? $mine : self::readSaved($disk, $key) ?? self::save($disk, $key, $mine);
            /** @var Claim|null $first */
            $first = $claims->add($key, $claim) ? $claim : $claims->get($key);
        }
        // The next release may have in common only what is new in this one. After a lost race, the next use adds it.
        if (self::matches($first, $mine) && array_diff($mine['fingerprints'], $first['fingerprints']) !== []) {
            $all = array_unique([...$mine['fingerprints'], ...$first['fingerprints']]);
            $mine['fingerprints'] = array_slice(array_values($all), 0, self::MAX_FINGERPRINTS);
            if ($claims->compareAndSet($key, $first, $mine) && $disk !== null) {
                self::saved($disk)->forget($key);
                self::save($disk, $key, $mine);
            }
        }
        return $first;
    }

    /**
     * @param Claim $claim
     * @return Claim the one that is saved, which another process may have been first with
     */
    private static function save(Dsn $disk, string $key, array $claim): array
    {
        return self::saved($disk)->add($key, $claim, self::NEVER_DUE) ? $claim : self::readSaved($disk, $key) ?? $claim;
    }

    /** @return Claim|null */
    private static function readSaved(Dsn $disk, string $key): ?array
    {
        /** @var Claim|null */
        return array_column(self::saved($disk)->jobs('delayed'), 'payload', 'id')[$key] ?? null;
    }

    private static function saved(Dsn $disk): RsQueue
    {
        return new RsQueue(self::NAME, allowedClasses: false, backend: $disk->reveal());
    }

    /**
     * @param Claim $first
     * @param Claim $mine
     */
    private static function matches(array $first, array $mine): bool
    {
        return array_intersect($mine['fingerprints'], $first['fingerprints']) !== [];
    }

    private static function refusal(string $driver, string $prefix, string $folder, bool $isOnDisk): string
    {
        return sprintf(
            'The application in %s already uses the %s prefix "%s" on this back end, so the two would share their %s.'
            . ' Give this one %s. If that was this application with another APP_KEY, run %s`rsipc destroy table %s`.',
            $folder,
            $driver,
            $prefix,
            $driver === 'cache' ? 'cache, sessions and locks' : 'jobs',
            $driver === 'cache'
                ? "a CACHE_PREFIX of its own in .env, or a 'prefix' in its store in config/cache.php"
                : "an APP_NAME of its own in .env, or a 'prefix' in its connection in config/queue.php",
            $isOnDisk ? '`rsipc destroy queue ' . self::NAME . '` and ' : '',
            self::NAME,
        );
    }
}
