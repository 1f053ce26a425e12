<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Bus\UniqueLock;
use Illuminate\Console\Scheduling\Schedule;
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

    /** The lock to give a caller of Cache::lock(), if that is dispatch() or Schedule::job(). Otherwise null. */
    public static function intercept(Locks $locks, string $name, int|float $seconds): ?Lock
    {
        if (!str_starts_with($name, self::NAME)) {
            return null;
        }
        self::reap($locks, $name);
        [$dispatcher, $job] = self::caller();
        if ($job === null || !($dispatcher instanceof PendingDispatch || $dispatcher instanceof Schedule)) {
            return null;
        }
        $owner = self::OWNER . bin2hex(random_bytes(12));
        $lease = $locks->lock($owner, bound: true);
        $lease->acquire();
        $lock = $locks->lock($name, self::PROVISIONAL_TTL, $owner, bound: false);
        $isAfterResponse = $dispatcher instanceof PendingDispatch
            && (new ReflectionProperty(PendingDispatch::class, 'afterResponse'))->getValue($dispatcher) === true;
        $self = new self($lock, $lease, $seconds, $job, $isAfterResponse);

        /** @var WeakMap<object, self> $byDispatcher keeps it until the dispatcher ends, or begins its next job */
        static $byDispatcher = new WeakMap();
        $byDispatcher[$dispatcher] = $self;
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

    /** @return array{?object, ?object} who is taking a unique job's lock, and that job */
    private static function caller(): array
    {
        /** @var list<array{function: string, class?: string, object?: object, args?: list<object>}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT, self::CALLER_DEPTH);
        foreach ($frames as $depth => $frame) {
            if (($frame['class'] ?? '') === UniqueLock::class && $frame['function'] === 'acquire') {
                return [$frames[$depth + 1]['object'] ?? null, $frame['args'][0] ?? null];
            }
        }
        return [null, null];
    }

    /** @return WeakMap<object, WeakReference<self>> */
    private static function byJob(): WeakMap
    {
        /** @var WeakMap<object, WeakReference<self>> $locks */
        static $locks = new WeakMap();
        return $locks;
    }
}
