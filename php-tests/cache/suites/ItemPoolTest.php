<?php

declare(strict_types=1);

namespace RsIpc\Tests\Cache;

use Cache\IntegrationTests\CachePoolTest as Suite;
use RsIpc\Cache\ItemPool;
use RsSharedTable;

final class ItemPoolTest extends Suite
{
    public function createCachePool(): ItemPool
    {
        return new ItemPool(new RsSharedTable('cache', backend: getenv('DSN')));
    }
}
