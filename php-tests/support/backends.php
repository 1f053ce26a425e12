<?php

declare(strict_types=1);

/**
 * For each back end: what makes a new private namespace and gives its DSN, and what it can do.
 *
 * @return array<string, array{Closure(): string, list<string>}>
 */
function backends(): array
{
    $able = declaredCapabilities();

    // `folder`: folderOf() works on its DSNs.
    return [
        'local' => [localDsn(...), $able['local']],
        'shm' => [shmDsn(...), [...$able['shm'], 'folder']],
        'flock' => [flockDsn(...), [...$able['flock'], 'folder']],
        'sysv' => [sysvDsn(...), $able['sysv']],
        ...array_map(fn ($newDsn) => [$newDsn, $able['redis']], redisBackends()),
        // RabbitMQ takes seconds to start, so only `scripts/test brokers` names it.
        ...(str_contains((string) getenv('RSIPC_TEST_BACKENDS'), 'amqp') ? brokerBackends('amqp', $able) : []),
        ...brokerBackends('gearman', $able),
    ];
}

/**
 * A broker by itself, and with `status=`. Both have `broker`.
 *
 * @param array<string, list<string>> $able
 * @return array<string, array{Closure(): string, list<string>}>
 */
function brokerBackends(string $scheme, array $able): array
{
    if (!isset($able[$scheme])) {
        return [];
    }
    $newDsn = Closure::fromCallable("{$scheme}Dsn");
    $own = [...$able[$scheme], 'broker'];
    if ($scheme === 'amqp' && getenv('RSIPC_TEST_QUEUE_TYPE') === 'quorum') {
        $own = array_values(array_diff($own, ['priority']));
    }
    return [
        $scheme => [$newDsn, $own],
        "$scheme-status" => [
            fn () => withStatus($newDsn(), shmDsn()),
            [...$own, ...declaredCapabilities('status=')[$scheme]],
        ],
    ];
}

function withStatus(string $broker, string $status): string
{
    return "$broker&status=" . rawurlencode($status);
}

/**
 * From the table in docs/backends.md, which core/tests/structure.rs holds to what each back end declares.
 *
 * @return array<string, list<string>> by scheme
 */
function declaredCapabilities(string $mark = 'yes'): array
{
    preg_match('/^\| Capability \|.*?(?=\n\n)/ms', file_get_contents(__DIR__ . '/../../docs/backends.md'), $table);
    $cellsOf = fn (string $row) => array_map(fn ($cell) => trim($cell, ' `:/'), explode('|', trim($row, '|')));
    $rows = array_map($cellsOf, explode("\n", $table[0]));
    $able = [];
    foreach (array_slice($rows[0], 2, preserve_keys: true) as $column => $scheme) {
        $able[$scheme] = array_keys(array_column($rows, $column, 0), $mark, true);
    }
    return $able;
}

/** Only a power cut could tell `normal` from `full`, and it spares the tests the wait for the disk. */
function localDsn(string $sync = 'normal'): string
{
    return 'local://' . tempPath('/dev/shm', 'rsipc-') . '?dir=' . tempPath('/var/tmp', 'rsipc-') . "&sync=$sync";
}

/** The database of the queue `jobs`, for a DSN from localDsn(). */
function queueFileOf(string $dsn): string
{
    parse_str(explode('?', $dsn)[1], $options);
    return "{$options['dir']}/jobs.sqlite";
}

function shmDsn(): string
{
    return 'shm://' . tempPath('/dev/shm', 'rsipc-');
}

function flockDsn(): string
{
    return 'flock://' . tempPath();
}

/** The folder of a DSN from localDsn(), shmDsn() or flockDsn(). */
function folderOf(string $dsn): string
{
    return explode('?', explode('://', $dsn, 2)[1])[0];
}

/**
 * Calls $body($dsn, $backendName) with a new namespace on each back end that has all of $needs.
 * RSIPC_TEST_BACKENDS=shm,flock narrows a run to those.
 *
 * @param string $needs capabilities from docs/backends.md, separated by spaces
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
    } elseif (!preg_match('/queue|lookup|failed|progress|priority|group|batch|list|cancel|pause|stats/', $needs)) {
        // All but its queues is shm's.
        unset($able['local']);
    }
    $outer = $GLOBALS['capabilitiesUnderTest'] ?? null;
    foreach ($able as $name => [$newDsn, $capabilities]) {
        try {
            $GLOBALS['capabilitiesUnderTest'] = $capabilities;
            scoped(fn () => $body($newDsn(), $name));
        } catch (Throwable $failure) {
            echo "On $name: ";
            throw $failure;
        } finally {
            $GLOBALS['capabilitiesUnderTest'] = $outer;
        }
    }
}

/** For a few lines of a case that need more than the rest. True outside onEachBackend(), and in a child. */
function backendHas(string $capability): bool
{
    return in_array($capability, $GLOBALS['capabilitiesUnderTest'] ?? [$capability], true);
}

/**
 * What rsipc_inspect() finds held or stored, without the kinds of which there is nothing.
 *
 * @return array<string, non-empty-list<array<string, mixed>>>
 */
function contentsOf(string $dsn): array
{
    $about = array_flip(['servers', 'namespace', 'storage', 'totals']);
    return array_filter(array_diff_key(rsipc_inspect($dsn), $about));
}
