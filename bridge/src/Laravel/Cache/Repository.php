<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\Repository as BaseRepository;

/** What Cache::store() gives. */
class Repository extends BaseRepository
{
    use KeepsFractions;
}
