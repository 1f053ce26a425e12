<?php

declare(strict_types=1);

namespace RsIpc\WorkerPool;

use RsException;
use RsQueue;
use RsRateLimiter;
use RsUnsupportedException;

/**
 * @internal Gives a worker a turn of the rate limit at a moment when a job is ready.
 *
 * A worker that took its job first would keep it from others while it waits, or lose its place by giving it back.
 * One that took its turn first would waste it, or use it late together with its siblings. So it holds neither while
 * it waits, and only looks at both.
 */
final class Throttle
{
    private const FIRST_IDLE_NAP = 0.001;
    /** About how often an idle pool looks for a job, however many workers share that. */
    private const IDLE_POOL_PERIOD = 0.05;
    /** So that a reset() and the end of an outage are noticed. */
    private const LONGEST_NAP = 1.0;
    /** Waiters wake one after another, on average this part of their wait apart, and up to that much late. */
    private const STAGGER = 0.02;
    private const LONGEST_STAGGER = 0.05;

    private float $idleNap = self::FIRST_IDLE_NAP;
    private bool $wasRefused = false;
    private bool $hasStats = true;
    private bool $isFailing = false;

    /** @param list<RsQueue> $queues */
    public function __construct(
        private readonly RsRateLimiter $limiter,
        private readonly array $queues,
        private readonly int $workers,
        private readonly Log $log,
    ) {
    }

    /** False after a nap, which a signal may cut short. */
    public function tryTurn(): bool
    {
        try {
            $wait = $this->takeTurnOrTellWait();
            $this->isFailing = false;
        } catch (RsException $failure) {
            if (!$this->isFailing) {
                $this->log->thrown('worker ' . posix_getpid() . ' waits for its back end', $failure);
            }
            $this->isFailing = true;
            $wait = self::LONGEST_NAP;
        }
        if ($wait !== null) {
            Clock::nap(min($wait, self::LONGEST_NAP));
        }
        return $wait === null;
    }

    /** Null when it has taken a turn. */
    private function takeTurnOrTellWait(): ?float
    {
        $decision = $this->wasRefused ? $this->limiter->attempt(cost: 0) : null;
        if ($decision === null || $decision['allowed']) {
            $this->wasRefused = false;
            if (!$this->hasReadyJob()) {
                $this->idleNap = min(2 * $this->idleNap, self::IDLE_POOL_PERIOD * $this->workers, self::LONGEST_NAP);
                return $this->idleNap * (0.5 + self::chance() / 2);
            }
            $this->idleNap = self::FIRST_IDLE_NAP;
            $decision = $this->limiter->attempt();
        }
        $this->wasRefused = !$decision['allowed'];
        $wait = $decision['retryAfter'];
        $stagger = min($wait * min(0.5, self::STAGGER * $this->workers), self::LONGEST_STAGGER);
        return $this->wasRefused ? $wait + $stagger * self::chance() : null;
    }

    private function hasReadyJob(): bool
    {
        foreach ($this->queues as $queue) {
            if ($queue->counts()['ready'] > 0 && !$this->isPaused($queue)) {
                return true;
            }
        }
        return false;
    }

    private function isPaused(RsQueue $queue): bool
    {
        try {
            return $this->hasStats && $queue->stats()['paused'];
        } catch (RsUnsupportedException) {
            return $this->hasStats = false;
        }
    }

    /** From 0 to 1. It leaves the handler's mt_rand() alone. */
    private static function chance(): float
    {
        return random_int(0, 1000) / 1000;
    }
}
