<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\Event;
use RsIpc\Laravel\Cache\Locks;
use RsIpc\Laravel\Cache\Store;

/**
 * The mutex of withoutOverlapping(): bound to the scheduler's process for a task in the foreground, and detached
 * for one in the background, which `schedule:finish` ends. On any other store it is Laravel's own.
 */
final class OverlapMutex extends CacheEventMutex
{
    /** @var array<string, string> by mutex; kept after release, as Laravel may forget() a mutex twice */
    private array $owners = [];

    public function create(Event $event): bool
    {
        $name = $event->mutexName();
        $lock = $this->locks()?->lock($name, $event->expiresAt * 60, bound: !$event->runInBackground);
        if ($lock === null) {
            return parent::create($event);
        }
        if (!$lock->acquire()) {
            return false;
        }
        $this->owners[$name] = $lock->owner();
        if ($event->runInBackground) {
            // Symfony's Process hands $_ENV to the shell that runs the task and then schedule:finish.
            $_ENV[self::variable($name)] = $lock->owner();
        }
        return true;
    }

    public function exists(Event $event): bool
    {
        return $this->locks()?->lock($event->mutexName())->isLocked() ?? parent::exists($event);
    }

    /** A run frees only its own mutex, which may have expired and passed to the next run. */
    public function forget(Event $event): void
    {
        $name = $event->mutexName();
        $owner = $this->owners[$name] ?? (getenv(self::variable($name)) ?: null);
        $lock = $this->locks()?->lock($name, owner: $owner);
        if ($lock === null) {
            parent::forget($event);
        } elseif ($owner === null) {
            // No run of the task is asking, but the likes of schedule:clear-cache.
            $lock->forceRelease();
        } else {
            $lock->release();
        }
    }

    private function locks(): ?Locks
    {
        $store = $this->cache->store($this->store)->getStore();
        return $store instanceof Store ? $store->locks : null;
    }

    private static function variable(string $mutexName): string
    {
        return 'RSIPC_MUTEX_' . sha1($mutexName);
    }
}
