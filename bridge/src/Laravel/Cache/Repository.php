<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\Repository as BaseRepository;

/** What Cache::store() gives. */
class Repository extends BaseRepository
{
    use KeepsFractions;

    /** @internal For the rate limiter. */
    public function forCounters(): static
    {
        $repository = clone $this;
        $repository->store = $this->store instanceof Store ? $this->store->forCounters() : $this->store;
        return $repository;
    }
}
