<?php

declare(strict_types=1);

namespace RsIpc\Support;

use RsBackendException;
use RsQueue;
use RsSharedTable;

/**
 * Root's cron must not make a namespace that FPM cannot use. The user comes from the application and never from
 * the namespace, which anyone could have made first and filled with objects for root to unserialize.
 *
 * @internal
 */
final class Owner
{
    private const ANY_NAME = 'rsipc-owner';

    /**
     * Under root, the DSN on behalf of the first other user who owns one of the application's folders.
     * Root already runs that application's code, so it can trust them.
     */
    public static function delegate(Dsn $dsn, string ...$folders): Dsn
    {
        $status = $dsn->status();
        if ($status !== null && self::isRoot()) {
            return $dsn->withStatus(self::delegate($status, ...$folders));
        }
        if (!$dsn->isLocal() || $dsn->hasOption('user') || $dsn->hasOption('group') || !self::isRoot()) {
            return $dsn;
        }
        foreach (array_filter($folders, is_dir(...)) as $folder) {
            $owner = (int) fileowner($folder);
            if ($owner !== 0) {
                // Where everything runs as root, as in many containers, the namespace may be root's already.
                $delegated = $dsn->onBehalfOf($owner);
                return self::mayOpen($delegated) || !self::mayOpen($dsn) ? $delegated : $dsn;
            }
        }
        return $dsn;
    }

    /** Creates nothing. Listing a namespace takes long when it has many locks, so that is the last resort. */
    private static function mayOpen(Dsn $dsn): bool
    {
        try {
            if (!$dsn->hasScheme('local', 'shm')) {
                rsipc_inspect($dsn->reveal());
                return true;
            }
            (new RsSharedTable(self::ANY_NAME, backend: $dsn->reveal()))->has('');
            // After a reboot, only the folder of the queues on disk still has an owner.
            (new RsQueue(self::ANY_NAME, backend: $dsn->reveal()))->counts();
            return true;
        } catch (RsBackendException) {
            return false;
        }
    }

    private static function isRoot(): bool
    {
        // Some distributions package posix apart. A process's own entry is root's also after a setuid(), as in FPM.
        return function_exists('posix_geteuid')
            ? posix_geteuid() === 0
            : PHP_SAPI === 'cli' && @fileowner('/proc/self') === 0;
    }
}
