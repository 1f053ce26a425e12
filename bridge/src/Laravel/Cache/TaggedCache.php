<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\TaggedCache as BaseTaggedCache;

/** What Cache::tags() gives. */
class TaggedCache extends BaseTaggedCache
{
    use KeepsFractions;
}
