<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Bus\UniqueLock;
use Illuminate\Container\Container;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Bus\PendingDispatch;
use ReflectionProperty;
use RsIpc\Laravel\Cache\Lock;
use RsIpc\Laravel\Cache\Locks;
use RsIpc\Laravel\Services;
use Throwable;
use WeakMap;
use WeakReference;

/**
 * The lock of a unique job while dispatch() is under way, on an rsipc store.
 *
 * It is detached, since a worker releases it. Until the job is queued it is provisional, which an absurd ttl marks,
 * and the dispatcher holds a bound lock named after its owner, the lease. The next dispatch frees a provisional lock
 * without a lease. Setting the real ttl confirms it.
 *
 * @internal
 */
final class DispatchLock
{
    private const NAME = 'laravel_unique_job:';
    private const OWNER = 'dispatch-';
    private const PROVISIONAL_TTL = 3e9;
    /** A longer ttl could be taken for the mark, and is as good as none. */
    private const MAX_TTL = 2e9;
    private const CALLER_DEPTH = 8;

    private bool $isSettled = false;
    private readonly int|false $process;

    private function __construct(
        private readonly Lock $lock,
        private readonly Lock $lease,
        private readonly int|float $seconds,
        private readonly object $job,
        private readonly bool $isAfterResponse,
    ) {
        $this->process = getmypid();
    }

    /** The dispatch has ended, and nobody has said that the job was queued. */
    public function __destruct()
    {
        $this->settle(fn (): bool => $this->isAfterResponse || !DispatchRoute::reportsSuccess($this->job));
    }

    /** The lock to give a caller of Cache::lock(), if that is dispatch(). Otherwise null. */
    public static function intercept(Locks $locks, string $name, int|float $seconds): ?Lock
    {
        if (!str_starts_with($name, self::NAME)) {
            return null;
        }
        self::reap($locks, $name);
        $dispatch = self::callingDispatch();
        if ($dispatch === null) {
            return null;
        }
        $owner = self::OWNER . bin2hex(random_bytes(12));
        $lease = $locks->lock($owner, bound: true);
        $lease->acquire();
        $lock = $locks->lock($name, self::PROVISIONAL_TTL, $owner, bound: false);
        $read = static fn (string $property): mixed
            => (new ReflectionProperty(PendingDispatch::class, $property))->getValue($dispatch);
        /** @var object $job */
        $job = $read('job');
        $self = new self($lock, $lease, $seconds, $job, $read('afterResponse') === true);

        /** @var WeakMap<PendingDispatch, self> $byDispatch keeps it for as long as the dispatch lasts */
        static $byDispatch = new WeakMap();
        $byDispatch[$dispatch] = $self;
        /** @var WeakReference<self> $reference */
        $reference = WeakReference::create($self);
        self::byJob()[$job] = $reference;
        return $lock;
    }

    /** Whoever keeps the result makes the dispatch last, as until a transaction commits. */
    public static function of(mixed $job): ?self
    {
        return is_object($job) ? (self::byJob()[$job] ?? null)?->get() : null;
    }

    public function confirm(): void
    {
        $this->settle(static fn (): bool => true);
    }

    public function release(): void
    {
        $this->settle(static fn (): bool => false);
    }

    /**
     * Never throws: the job may be queued, or another exception under way.
     *
     * @param callable(): bool $isQueued
     */
    private function settle(callable $isQueued): void
    {
        if ($this->isSettled || $this->process !== getmypid()) {
            return;
        }
        $this->isSettled = true;
        try {
            try {
                $isQueued()
                    ? $this->lock->refresh($this->seconds > self::MAX_TTL ? 0 : $this->seconds)
                    : $this->lock->release();
            } finally {
                $this->lease->release();
            }
        } catch (Throwable $error) {
            $container = Container::getInstance();
            if ($container->bound(ExceptionHandler::class)) {
                Services::get($container, ExceptionHandler::class)->report($error);
            }
        }
    }

    private static function reap(Locks $locks, string $name): void
    {
        $lock = $locks->lock($name, bound: false);
        $owner = self::provisionalOwner($lock);
        // The second look, because a dispatcher confirms and then ends its lease.
        if ($owner !== null && !$locks->lock($owner)->isLocked() && self::provisionalOwner($lock) === $owner) {
            $locks->lock($name, owner: $owner, bound: false)->release();
        }
    }

    private static function provisionalOwner(Lock $lock): ?string
    {
        $holder = $lock->holders()[0] ?? null;
        $owner = $holder['owner'] ?? '';
        return str_starts_with($owner, self::OWNER) && ($holder['ttl'] ?? 0) > self::MAX_TTL ? $owner : null;
    }

    private static function callingDispatch(): ?PendingDispatch
    {
        /** @var list<array{function: string, class?: string, object?: object}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, self::CALLER_DEPTH);
        foreach ($frames as $depth => $frame) {
            if (($frame['class'] ?? '') === UniqueLock::class && $frame['function'] === 'acquire') {
                $caller = $frames[$depth + 1]['object'] ?? null;
                return $caller instanceof PendingDispatch ? $caller : null;
            }
        }
        return null;
    }

    /** @return WeakMap<object, WeakReference<self>> */
    private static function byJob(): WeakMap
    {
        /** @var WeakMap<object, WeakReference<self>> $locks */
        static $locks = new WeakMap();
        return $locks;
    }
}
