<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Contracts\Cache\CanFlushLocks;

/**
 * The store on those versions of Laravel that have this interface, and `cache:clear --locks`.
 *
 * @mago-expect analysis:non-existent-class-like
 */
final class StoreThatFlushesLocks extends Store implements CanFlushLocks
{
    public function flushLocks(): bool
    {
        $this->locks->flush();
        return true;
    }

    public function hasSeparateLockStore(): bool
    {
        return true;
    }
}
