<?php

declare(strict_types=1);

namespace RsIpc\Tests\Cache;

use Cache\IntegrationTests\SimpleCacheTest as Suite;
use RsIpc\Cache\SimpleCache;
use RsSharedTable;

final class SimpleCacheTest extends Suite
{
    public function createSimpleCache(): SimpleCache
    {
        return new SimpleCache(new RsSharedTable('cache', backend: getenv('DSN')));
    }
}
