<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Scheduling;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\CallbackEvent;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Contracts\Cache\Factory;
use RsIpc\Laravel\Cache\Lock;
use RsIpc\Laravel\Cache\Locks;
use RsIpc\Laravel\Cache\Store;
use RsIpc\Laravel\HidesService;

/**
 * The mutex of withoutOverlapping(), which lasts as long as the task's process: the scheduler's own for a callback,
 * and another for a command. On any other store it is Laravel's own.
 */
final class OverlapMutex extends CacheEventMutex
{
    use HidesService;

    /** Laravel's default expiry is there for a task that died, and would let a second copy join one that lives. */
    private const DEFAULT_MINUTES = 1440;

    /** @var array<string, Lock|TaskRun> by mutex; kept after release, as Laravel may forget() a mutex twice */
    private array $runs = [];
    private int|false $process = false;

    public function __construct(Factory $cache)
    {
        parent::__construct($cache);
        $this->hide('cache');
    }

    public function create(Event $event): bool
    {
        $locks = $this->locks();
        if ($locks === null) {
            return parent::create($event);
        }
        $name = $event->mutexName();
        $seconds = $event->expiresAt === self::DEFAULT_MINUTES ? 0 : $event->expiresAt * 60;
        if ($event instanceof CallbackEvent) {
            $lock = $locks->lock($name, $seconds, bound: true);
            $run = $lock->acquire() ? $lock : null;
        } else {
            $run = $this->exists($event) ? null : TaskRun::begin($locks, $event, $seconds);
        }
        if ($run === null) {
            return false;
        }
        $this->runs[$name] = $run;
        $this->process = getmypid();
        // A task that repeats within the minute still has its last run's.
        $event->exitCode = null;
        return true;
    }

    public function exists(Event $event): bool
    {
        $locks = $this->locks();
        if ($locks === null) {
            return parent::exists($event);
        }
        TaskRun::reap($locks, $event);
        return $locks->lock($event->mutexName())->isLocked();
    }

    /** A run frees only its own mutex, which may have expired and passed to the next run. */
    public function forget(Event $event): void
    {
        $locks = $this->locks();
        $run = $this->runs[$event->mutexName()] ?? null;
        if ($locks === null) {
            parent::forget($event);
        } elseif ($run instanceof Lock) {
            $run->release();
        } elseif ($run instanceof TaskRun) {
            // A forked child has its parent's signal handlers, which call this.
            if ($this->process === getmypid()) {
                $run->end(hasExited: $event->exitCode !== null);
            }
        } elseif (!TaskRun::endInherited($locks, $event)) {
            // No run of the task is asking, but the likes of schedule:clear-cache.
            $locks->lock($event->mutexName())->forceRelease();
        }
    }

    /** @internal The scheduler has started this task, and goes on to the next. */
    public function leaveToTask(Event $event): void
    {
        $run = $event->runInBackground ? $this->runs[$event->mutexName()] ?? null : null;
        if ($run instanceof TaskRun) {
            $run->leaveToTask();
        }
    }

    private function locks(): ?Locks
    {
        $store = $this->cache->store($this->store)->getStore();
        return $store instanceof Store ? $store->locks : null;
    }
}
