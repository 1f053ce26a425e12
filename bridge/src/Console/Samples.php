<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Scope;
use RsIpc\Operations\Shares;

/**
 * A namespace as metrics. A value of null is one that the back end does not tell.
 *
 * @internal
 * @psalm-import-type Inventory from Scope
 * @psalm-import-type Queue from Scope
 * @psalm-import-type Table from Scope
 * @psalm-type Sample = array{string, array<string, string>, int|float|null}
 */
final class Samples
{
    public const HELP = [
        'up' => 'Whether the namespace could be read.',
        'storage_used_bytes' => 'What the namespace takes of memory or disk, or all that its Redis uses.',
        'storage_limit_bytes' => 'The most that it may take.',
        'storage_fill_ratio' => 'New data is refused at 1.',
        'holds' => 'Holds on all locks, or on all semaphores.',
        'holds_without_ttl' => 'Detached holds that never end by themselves.',
        'holds_oldest_seconds' => 'How long the oldest of all holds has stood.',
        'waiters' => 'Waiters for all locks, or for all semaphores.',
        'lock_holders' => 'Holds on the lock.',
        'lock_waiters' => 'Waiters for the lock.',
        'lock_age_seconds' => 'How long the oldest hold has stood.',
        'lock_wait_seconds' => 'How long the first waiter has waited.',
        'semaphore_permits' => 'Permits that are taken.',
        'semaphore_waiters' => 'Waiters for permits.',
        'atomic_value' => 'The value.',
        'table_entries' => 'Entries in the table.',
        'table_used_bytes' => 'Shared memory in use.',
        'table_size_bytes' => 'Shared memory in all.',
        'table_limit_bytes' => 'The most that it may use.',
        'table_fill_ratio' => 'It evicts or refuses at about 1.',
        'table_evictions_total' => 'Entries dropped for room.',
        'table_hits_total' => 'Reads that found their key.',
        'table_misses_total' => 'Reads that did not.',
        'table_hit_ratio' => 'Hits among all reads so far.',
        'queue_jobs' => 'Jobs in each state.',
        'queue_oldest_ready_seconds' => 'How long the first ready job has waited.',
        'queue_workers' => 'Live workers, idle or busy.',
        'queue_paused' => 'Whether the queue is paused.',
        'queue_used_bytes' => 'What its jobs take.',
        'queue_limit_bytes' => 'The size under which the latest jobs were pushed.',
        'queue_fill_ratio' => 'Pushes are refused at about 1.',
        'queue_pushed_total' => 'Jobs added.',
        'queue_started_total' => 'Jobs given to a worker, repeats included.',
        'queue_done_total' => 'Jobs done.',
        'queue_retried_total' => 'Attempts after which the job returned.',
        'queue_failures_total' => 'Jobs that failed for good.',
        'queue_wait_seconds_total' => 'How long the started jobs were ready before.',
        'queue_run_seconds_total' => 'How long workers have had jobs.',
        'limiter_keys' => 'Keys that lack some of their burst.',
        'unreadable' => 'What is damaged, of a newer format or inaccessible.',
    ];

    /**
     * @param ?Inventory $inventory null when it is out of reach
     * @return iterable<Sample>
     */
    public static function of(?array $inventory): iterable
    {
        yield ['up', [], (int) ($inventory !== null)];
        if ($inventory === null) {
            return;
        }
        foreach ($inventory['storage'] as $storage) {
            $labels = ['name' => $storage['location'], 'kind' => $storage['kind']];
            yield ['storage_used_bytes', $labels, $storage['used']];
            yield ['storage_limit_bytes', $labels, $storage['limit']];
            yield ['storage_fill_ratio', $labels, Shares::storageFill($storage)];
        }
        yield from self::ofHolds($inventory);
        foreach ($inventory['atomics'] as ['name' => $name, 'value' => $value]) {
            yield ['atomic_value', ['name' => $name], $value];
        }
        foreach ($inventory['tables'] as $table) {
            yield from self::ofTable($table);
        }
        foreach ($inventory['queues'] as $queue) {
            yield from self::ofQueue($queue);
        }
        foreach ($inventory['limiters'] as ['name' => $name, 'keys' => $keys]) {
            yield ['limiter_keys', ['name' => $name], $keys];
        }
        foreach ($inventory['unreadable'] as ['name' => $name, 'kind' => $kind, 'cause' => $cause]) {
            yield ['unreadable', ['name' => $name, 'kind' => $kind, 'cause' => $cause], 1];
        }
    }

    /**
     * @param Inventory $inventory
     * @return iterable<Sample>
     */
    private static function ofHolds(array $inventory): iterable
    {
        foreach (['locks' => 'lock', 'semaphores' => 'semaphore'] as $key => $kind) {
            $totals = $inventory['totals'][$key];
            yield ['holds', ['kind' => $kind], $totals['holders']];
            yield ['holds_without_ttl', ['kind' => $kind], $totals['withoutTtl']];
            yield ['holds_oldest_seconds', ['kind' => $kind], $totals['oldest'] ?? 0];
            yield ['waiters', ['kind' => $kind], $totals['waiters']];
        }
        foreach ($inventory['locks'] as $lock) {
            $labels = ['name' => $lock['name']];
            $ages = array_filter(array_column($lock['holders'], 'age'), is_float(...));
            yield ['lock_holders', $labels, count($lock['holders'])];
            yield ['lock_waiters', $labels, $lock['waiters']];
            yield ['lock_age_seconds', $labels, $ages === [] ? null : max($ages)];
            yield ['lock_wait_seconds', $labels, $lock['waiting'][0]['age'] ?? null];
        }
        foreach ($inventory['semaphores'] as ['name' => $name, 'holders' => $holders, 'waiters' => $waiters]) {
            yield ['semaphore_permits', ['name' => $name], array_sum(array_column($holders, 'permits'))];
            yield ['semaphore_waiters', ['name' => $name], $waiters];
        }
    }

    /**
     * @param Table $table
     * @return iterable<Sample>
     */
    private static function ofTable(array $table): iterable
    {
        return self::named('table', $table['name'], [
            'entries' => $table['entries'],
            'used_bytes' => $table['used'],
            'size_bytes' => $table['size'],
            'limit_bytes' => $table['limit'],
            'fill_ratio' => Shares::tableFill($table),
            'evictions_total' => $table['evictions'],
            'hits_total' => $table['hits'],
            'misses_total' => $table['misses'],
            'hit_ratio' => Shares::hitRate($table),
        ]);
    }

    /**
     * @param Queue $queue
     * @return iterable<Sample>
     */
    private static function ofQueue(array $queue): iterable
    {
        foreach (['ready', 'delayed', 'running', 'failed'] as $state) {
            yield ['queue_jobs', ['name' => $queue['name'], 'state' => $state], $queue[$state]];
        }
        // A broker does not tell since when its jobs are ready.
        $waited = $queue['oldestReadyAt'] === null ? null : max(0.0, microtime(true) - $queue['oldestReadyAt']);
        yield from self::named('queue', $queue['name'], [
            'oldest_ready_seconds' => $queue['ready'] === 0 ? 0.0 : $waited,
            'workers' => $queue['workers'],
            'paused' => $queue['paused'] === null ? null : (int) $queue['paused'],
            'used_bytes' => $queue['used'],
            'limit_bytes' => $queue['limit'],
            'fill_ratio' => $queue['fill'],
            'pushed_total' => $queue['pushed'],
            'started_total' => $queue['started'],
            'done_total' => $queue['done'],
            'retried_total' => $queue['retried'],
            'failures_total' => $queue['failures'],
            'wait_seconds_total' => $queue['waitTime'],
            'run_seconds_total' => $queue['runTime'],
        ]);
    }

    /**
     * @param array<string, int|float|null> $values
     * @return iterable<Sample>
     */
    private static function named(string $kind, string $name, array $values): iterable
    {
        foreach ($values as $metric => $value) {
            yield ["{$kind}_$metric", ['name' => $name], $value];
        }
    }
}
