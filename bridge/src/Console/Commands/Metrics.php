<?php

declare(strict_types=1);

namespace RsIpc\Console\Commands;

use RsIpc\Console\Answer;
use RsIpc\Console\Arguments;
use RsIpc\Console\Command;
use RsIpc\Console\Text;
use SensitiveParameter;

/** @internal */
final class Metrics extends Command
{
    private const HELP = [
        'lock_holders' => 'Holds on the lock.',
        'lock_waiters' => 'Waiters for the lock.',
        'lock_age_seconds' => 'How long the oldest hold has stood.',
        'semaphore_permits' => 'Permits that are taken.',
        'semaphore_waiters' => 'Waiters for permits.',
        'atomic_value' => 'The value.',
        'table_entries' => 'Entries in the table.',
        'table_used_bytes' => 'Shared memory in use.',
        'table_size_bytes' => 'Shared memory in all.',
        'table_evictions_total' => 'Entries dropped for room.',
        'queue_jobs' => 'Jobs in each state.',
        'queue_oldest_ready_seconds' => 'How long the first ready job has waited.',
        'limiter_keys' => 'Keys that lack some of their burst.',
        'unreadable' => 'What is damaged, of a newer format or inaccessible.',
    ];

    protected function configure(): void
    {
        $this->setName('metrics')->setDescription("Print the status in Prometheus's text format");
    }

    protected function handle(Arguments $arguments, Answer $answer, #[SensitiveParameter] string $backend): int
    {
        $samples = [];
        $series = array_fill_keys(array_keys(self::HELP), []);
        foreach (self::samples($backend) as [$metric, $labels, $value]) {
            if ($value === null) {
                continue;
            }
            $samples[] = ['metric' => "rsipc_$metric", 'labels' => $labels, 'value' => $value];
            $key = implode(',', array_map(self::label(...), array_keys($labels), $labels));
            // Long names that are shown cut may look alike, and a series must not come twice.
            $earlier = $series[$metric][$key] ?? 0;
            $series[$metric][$key] = str_ends_with($metric, '_seconds') ? max($earlier, $value) : $earlier + $value;
        }

        $lines = [];
        foreach (self::HELP as $metric => $help) {
            $lines[] = "# HELP rsipc_$metric $help";
            $lines[] = "# TYPE rsipc_$metric " . (str_ends_with($metric, '_total') ? 'counter' : 'gauge');
            foreach ($series[$metric] ?? [] as $key => $value) {
                $lines[] = "rsipc_$metric{{$key}} $value";
            }
        }
        $answer->give($samples, implode("\n", $lines));
        return self::SUCCESS;
    }

    /** @return iterable<array{string, array<string, string>, int|float|null}> */
    private static function samples(#[SensitiveParameter] string $backend): iterable
    {
        $inventory = rsipc_inspect($backend);
        foreach ($inventory['locks'] as ['name' => $name, 'holders' => $holders, 'waiters' => $waiters]) {
            yield ['lock_holders', ['name' => $name], count($holders)];
            yield ['lock_waiters', ['name' => $name], $waiters];
            $ages = array_filter(array_column($holders, 'age'), is_float(...));
            yield ['lock_age_seconds', ['name' => $name], $ages === [] ? null : max($ages)];
        }
        foreach ($inventory['semaphores'] as ['name' => $name, 'holders' => $holders, 'waiters' => $waiters]) {
            yield ['semaphore_permits', ['name' => $name], array_sum(array_column($holders, 'permits'))];
            yield ['semaphore_waiters', ['name' => $name], $waiters];
        }
        foreach ($inventory['atomics'] as ['name' => $name, 'value' => $value]) {
            yield ['atomic_value', ['name' => $name], $value];
        }
        foreach ($inventory['tables'] as $table) {
            $labels = ['name' => $table['name']];
            yield ['table_entries', $labels, $table['entries']];
            yield ['table_used_bytes', $labels, $table['used']];
            yield ['table_size_bytes', $labels, $table['size']];
            yield ['table_evictions_total', $labels, $table['evictions']];
        }
        foreach ($inventory['queues'] as $queue) {
            foreach (['ready', 'delayed', 'running', 'failed'] as $state) {
                yield ['queue_jobs', ['name' => $queue['name'], 'state' => $state], $queue[$state]];
            }
            $now = microtime(true);
            $waited = max(0.0, $now - ($queue['oldestReadyAt'] ?? $now));
            yield ['queue_oldest_ready_seconds', ['name' => $queue['name']], $waited];
        }
        foreach ($inventory['limiters'] as ['name' => $name, 'keys' => $keys]) {
            yield ['limiter_keys', ['name' => $name], $keys];
        }
        foreach ($inventory['unreadable'] as ['name' => $name, 'kind' => $kind, 'cause' => $cause]) {
            yield ['unreadable', ['name' => $name, 'kind' => $kind, 'cause' => $cause], 1];
        }
    }

    private static function label(string $name, string $value): string
    {
        return $name . '="' . addcslashes(Text::escaped($value), '\\"') . '"';
    }
}
