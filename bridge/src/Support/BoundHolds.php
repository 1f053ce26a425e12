<?php

declare(strict_types=1);

namespace RsIpc\Support;

use RsBackendException;
use RsLock;
use RsSemaphore;

/**
 * Keeps bound holds until they are released or the request ends. The frameworks drop their own lock objects,
 * and even their stores, while they still count on the lock.
 *
 * @internal
 * @template T of RsLock|RsSemaphore
 */
final class BoundHolds
{
    private const FIRST_SWEEP = 64;

    /** @var array<string, T> */
    private array $holds = [];
    private int $nextSweep = self::FIRST_SWEEP;

    /** @return self<RsLock> */
    public static function locks(): self
    {
        /** @var self<RsLock> $locks */
        static $locks = new self();
        return $locks;
    }

    /** @return self<RsSemaphore> */
    public static function semaphores(): self
    {
        /** @var self<RsSemaphore> $semaphores */
        static $semaphores = new self();
        return $semaphores;
    }

    /** @param T $hold */
    public function keep(string $id, RsLock|RsSemaphore $hold): void
    {
        if (count($this->holds) >= $this->nextSweep) {
            $this->sweep();
        }
        $this->holds[$id] = $hold;
    }

    /** @return T|null */
    public function find(string $id): RsLock|RsSemaphore|null
    {
        return $this->holds[$id] ?? null;
    }

    /** False when there was no such hold, or it had ended. */
    public function release(string $id): bool
    {
        $hold = $this->find($id);
        unset($this->holds[$id]);
        return $hold?->release() ?? false;
    }

    /** Holds that are left to expire would otherwise pile up in a long-lived worker. */
    private function sweep(): void
    {
        try {
            $this->holds = array_filter($this->holds, static fn (RsLock|RsSemaphore $hold): bool => $hold->isHeld());
        } catch (RsBackendException) {
            // One back end being down must not cost the caller a hold on another. The next sweep tries again.
        }
        $this->nextSweep = 2 * count($this->holds) + self::FIRST_SWEEP;
    }
}
