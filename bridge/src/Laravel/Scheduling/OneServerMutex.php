<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

use DateTimeInterface;
use Illuminate\Console\Scheduling\CacheSchedulingMutex;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Contracts\Cache\Factory;
use RsIpc\Laravel\Cache\Lock;
use RsIpc\Laravel\Cache\Store;
use RsIpc\Laravel\HidesService;

/**
 * The mutex of onOneServer(): a detached lock that is left to expire. Older versions of Laravel make it a cache
 * entry, which cache:clear would remove. On any other store it is Laravel's own.
 */
final class OneServerMutex extends CacheSchedulingMutex
{
    use HidesService;

    private const SECONDS = 3600;

    public function __construct(Factory $cache)
    {
        parent::__construct($cache);
        $this->hide('cache');
    }

    public function create(Event $event, DateTimeInterface $time): bool
    {
        return $this->lock($event, $time)?->acquire() ?? parent::create($event, $time);
    }

    public function exists(Event $event, DateTimeInterface $time): bool
    {
        return $this->lock($event, $time)?->isLocked() ?? parent::exists($event, $time);
    }

    private function lock(Event $event, DateTimeInterface $time): ?Lock
    {
        $store = $this->cache->store($this->store)->getStore();
        $name = $event->mutexName() . $time->format('Hi');
        return $store instanceof Store ? $store->locks->lock($name, self::SECONDS, bound: false) : null;
    }
}
