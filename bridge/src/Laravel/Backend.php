<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use RsIpc\Support\Dsn;
use RsIpc\Support\Owner;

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
            $dsn = Owner::delegate($this->configured, $this->installation->storage);
            StockPrefix::claim($dsn, $this->installation, $this->driver, $this->prefix);
            $this->opened = $dsn;
        }
        return $this->opened;
    }
}
