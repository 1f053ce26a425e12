<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Broadcasting\BroadcastManager;
use Illuminate\Bus\UniqueLock;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\LockProvider;
use Illuminate\Contracts\Cache\Repository as Cache;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Database\DatabaseTransactionsManager;
use Illuminate\Events\Dispatcher as Events;
use Illuminate\Foundation\Bus\PendingDispatch;
use RsIpc\Laravel\Services;
use RsIpc\Support\Callers;
use Throwable;
use WeakMap;

/**
 * The lock of a unique job that is not yet queued. Only a worker would release it, so if the job never reaches one,
 * later dispatches would queue nothing for ever.
 *
 * @internal
 */
final class UniqueDispatch
{
    /** These take the lock and then push. After any other caller, the lock is some other dispatch's. */
    private const LOCKING_CALLERS = [PendingDispatch::class, Schedule::class, BroadcastManager::class, Events::class];

    private bool $isSettled = false;
    private readonly int|false $process;

    /** @param DispatchLock|null $lock where the lock is on an rsipc store */
    private function __construct(
        private readonly object $job,
        private readonly Container $container,
        private readonly ?DispatchLock $lock,
    ) {
        $this->process = getmypid();
        self::unfinished()[$this] = true;
    }

    /** The push was to follow a commit that never came. Newer versions of Laravel may have released the lock then. */
    public function __destruct()
    {
        $isSafe = $this->lock !== null
            || !method_exists(DatabaseTransactionsManager::class, 'addCallbackForRollback')
            || ($this->job->uniqueLockOwner ?? '') !== '';
        if ($isSafe) {
            $this->releaseUnlessQueued();
        }
    }

    public static function of(object|string $job, Container $container): ?self
    {
        if (!is_object($job) || !($job instanceof ShouldBeUnique || ($job->shouldBeUnique ?? false) === true)) {
            return null;
        }
        $lock = DispatchLock::of($job);
        $caller = Callers::firstOutside(__NAMESPACE__, 'Illuminate\Queue\\', 'Illuminate\Bus\\', $job::class);
        return $lock !== null || in_array($caller, self::LOCKING_CALLERS, true)
            ? new self($job, $container, $lock)
            : null;
    }

    public function succeed(): void
    {
        $this->isSettled = true;
        $this->lock?->confirm();
    }

    /** Never throws, which would hide why the dispatch failed. */
    public function releaseUnlessQueued(): void
    {
        if ($this->isSettled || $this->process !== getmypid()) {
            return;
        }
        $this->isSettled = true;
        try {
            $this->lock === null ? $this->release() : $this->lock->release();
        } catch (Throwable $error) {
            if ($this->container->bound(ExceptionHandler::class)) {
                Services::get($this->container, ExceptionHandler::class)->report($error);
            }
        }
    }

    /** @return WeakMap<self, true> those that the end of the request sees to, since a fatal error skips destructors */
    private static function unfinished(): WeakMap
    {
        /** @var WeakMap<self, true>|null $dispatches */
        static $dispatches = null;
        if ($dispatches === null) {
            $dispatches = new WeakMap();
            register_shutdown_function(static function (): void {
                foreach (self::unfinished() as $dispatch => $_) {
                    $dispatch->releaseUnlessQueued();
                }
            });
        }
        return $dispatches;
    }

    private function release(): void
    {
        $job = $this->job;
        $cache = Services::get($this->container, Cache::class);
        $lock = new UniqueLock($cache);
        if (method_exists($lock, 'release')) {
            $lock->release($job);
            return;
        }
        // Laravel 8 can only acquire.
        $id = method_exists($job, 'uniqueId') ? $job->uniqueId() : $job->uniqueId ?? '';
        /** @var LockProvider $locks */
        $locks = method_exists($job, 'uniqueVia') ? $job->uniqueVia() : $cache;
        $locks->lock('laravel_unique_job:' . $job::class . (string) $id)->forceRelease();
    }
}
