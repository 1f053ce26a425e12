<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use RsBackendException;
use RsIpc\Support\Dsn;

/**
 * A driver's back end. It is first touched when it is used, since artisan makes drivers that it never uses.
 *
 * @internal
 */
final class Backend
{
    private ?Dsn $opened = null;

    /** @param 'cache'|'queue' $driver */
    public function __construct(
        private readonly Dsn $configured,
        private readonly Installation $installation,
        private readonly string $driver,
        private readonly string $prefix,
    ) {
    }

    public function dsn(): Dsn
    {
        if ($this->opened === null) {
            $dsn = $this->forOwner($this->configured);
            StockPrefix::claim($dsn, $this->installation, $this->driver, $this->prefix);
            $this->opened = $dsn;
        }
        return $this->opened;
    }

    /**
     * Root's cron must not make a namespace that FPM cannot use. The user comes from the application and never from
     * the namespace, which anyone could have made first and filled with objects for root to unserialize.
     */
    private function forOwner(Dsn $dsn): Dsn
    {
        if (!$dsn->isLocal() || $dsn->hasOption('user') || $dsn->hasOption('group') || !self::isRoot()) {
            return $dsn;
        }
        $owner = $this->installation->owner();
        if ($owner === null) {
            return $dsn;
        }
        // Where everything runs as root, as in many containers, the namespace may be root's already.
        $delegated = $dsn->onBehalfOf($owner);
        return self::mayOpen($delegated) || !self::mayOpen($dsn) ? $delegated : $dsn;
    }

    /** Creates nothing. */
    private static function mayOpen(Dsn $dsn): bool
    {
        try {
            rsipc_inspect($dsn->reveal());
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
