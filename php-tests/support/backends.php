<?php

declare(strict_types=1);

/**
 * For each back end: what makes a new private namespace and gives its DSN, and what it can do.
 *
 * @return array<string, array{Closure(): string, list<string>}>
 */
function backends(): array
{
    // `fair`: no waiter starves. `instant`: a dead holder's hold ends at once, not after a lease.
    $fullLock = ['lock', 'ttl', 'detached', 'fence', 'force', 'convert', 'holders', 'fair'];
    $everything = [...$fullLock, 'semaphore', 'table', 'atomic', 'queue'];

    return [
        'shm' => [shmDsn(...), [...$everything, 'abandoned', 'instant', 'folder']],
        'flock' => [flockDsn(...), ['lock', 'instant', 'folder']],
        'sysv' => [sysvDsn(...), ['semaphore', 'instant']],
        ...array_map(fn ($newDsn) => [$newDsn, $everything], redisBackends()),
    ];
}

function shmDsn(): string
{
    return 'shm://' . tempPath('/dev/shm', 'rsipc-');
}

function flockDsn(): string
{
    return 'flock://' . tempPath();
}

/** The folder of a DSN from shmDsn() or flockDsn(). */
function folderOf(string $dsn): string
{
    return explode('?', explode('://', $dsn, 2)[1])[0];
}

/**
 * Calls $body($dsn, $backendName) with a new namespace on each back end that has all of $needs.
 * RSIPC_TEST_BACKENDS=shm,flock narrows a run to those.
 *
 * @param string $needs features from backends(), separated by spaces
 */
function onEachBackend(string $needs, callable $body): void
{
    $able = array_filter(backends(), fn (array $backend) => array_diff(explode(' ', $needs), $backend[1]) === []);
    if ($able === []) {
        fail("no back end has: $needs");
    }
    if ($wanted = getenv('RSIPC_TEST_BACKENDS')) {
        $wanted = array_flip(explode(',', $wanted));
        assertSame([], array_keys(array_diff_key($wanted, backends())), 'unknown in RSIPC_TEST_BACKENDS');
        $able = array_intersect_key($able, $wanted);
    }
    foreach ($able as $name => [$newDsn]) {
        try {
            scoped(fn () => $body($newDsn(), $name));
        } catch (Throwable $failure) {
            echo "On $name: ";
            throw $failure;
        }
    }
}
