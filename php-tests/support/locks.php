<?php

declare(strict_types=1);

use RsIpc\Tests\Child;

/** A process that holds the lock by the time this returns. After send(), its result is that of release(). */
function spawnHolder(string $dsn, string $name, bool $shared = false, ?float $ttl = null): Child
{
    return spawnWaiter($dsn, $name, $shared, $ttl)->expect('held');
}

/** A process that sleeps in acquire() by the time this returns, if it must. It says "held", then is a holder. */
function spawnWaiter(string $dsn, string $name, bool $shared = false, ?float $ttl = null): Child
{
    return spawn(function () use ($dsn, $name, $shared, $ttl) {
        $lock = new RsLock($name, $ttl, backend: $dsn);
        // Opens the back end, so that the next sleep is the wait itself.
        $lock->isLocked();
        say('waiting');
        $lock->acquire(shared: $shared);
        say('held');
        hear();
        return $lock->release();
    })->expect('waiting')->awaitSleep();
}

/** Whether a new object can take the lock right now. */
function canAcquire(string $dsn, string $name, bool $shared = false): bool
{
    $lock = new RsLock($name, backend: $dsn);
    return $lock->tryAcquire(shared: $shared) && $lock->release();
}

/** Returns once rsipc_inspect() counts this many waiters. */
function awaitWaiters(string $dsn, string $name, int $count, string $kind = 'locks'): void
{
    eventually(
        fn () => (array_column(rsipc_inspect($dsn)[$kind], 'waiters', 'name')[$name] ?? 0) === $count,
        "$count waiters on $name",
    );
}

/** As spawnWaiter(), for permits of a semaphore. */
function spawnPermitWaiter(string $dsn, string $name, int $limit, int $permits = 1): Child
{
    return spawn(function () use ($dsn, $name, $limit, $permits) {
        $semaphore = new RsSemaphore($name, $limit, backend: $dsn);
        $semaphore->available();
        say('waiting');
        $semaphore->acquire(permits: $permits);
        say('held');
        hear();
        return $semaphore->release();
    })->expect('waiting')->awaitSleep();
}

/** As spawnHolder(), for permits of a semaphore. */
function spawnPermitHolder(string $dsn, string $name, int $limit, int $permits = 1): Child
{
    return spawnPermitWaiter($dsn, $name, $limit, $permits)->expect('held');
}

/** The bytes that a shm namespace's lock table takes, which leaves out the holes in its file. */
function lockTableBytes(string $dsn): int
{
    clearstatcache();
    return 512 * stat(folderOf($dsn) . '/locks')['blocks'];
}

/** The renewal thread connects to a server when it first renews there, which this gets over with. */
function awaitRenewals(string $dsn): void
{
    $locks = array_map(static fn (int $i): RsLock => new RsLock("renewed $i", backend: $dsn), range(1, 20));
    $leftOf = static fn (RsLock $lock): ?float => $lock->leaseLeft();
    foreach ($locks as $lock) {
        $lock->acquire();
    }
    $waiting = array_filter(array_map($leftOf, $locks));
    eventually(static function () use ($locks, $leftOf, &$waiting): bool {
        foreach ($waiting as $i => $before) {
            $waiting[$i] = (float) $leftOf($locks[$i]);
            if ($waiting[$i] > $before) {
                unset($waiting[$i]);
            }
        }
        return $waiting === [];
    });
}
