<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Laravel\Operations\Conventions as Laravel;
use RsIpc\Operations\Scope;

/**
 * The lines above and below the lists of `status`: which namespace this is, its totals, and what the lists leave out.
 *
 * @internal
 * @psalm-import-type Inventory from Scope
 * @psalm-import-type Totals from Scope
 */
final class Summary
{
    /** @param Inventory $inventory */
    public function __construct(private readonly Scope $scope, private readonly array $inventory)
    {
    }

    /** Whether the queue is Laravel's, and seen without the application, which has its failed jobs. */
    public static function hidesFailures(Scope $scope, string $queue): bool
    {
        return $scope->label === '' && str_starts_with($queue, Laravel::QUEUE);
    }

    public function text(string $filter): string
    {
        $lines = [['Namespace', $this->scope->name()], ['Used by', $this->scope->label]];
        foreach ($this->inventory['storage'] as $storage) {
            $lines[] = [ucfirst($storage['kind']), Text::usage($storage) . " in {$storage['location']}"];
        }
        foreach ($this->inventory['storage'] === [] ? $this->inventory['servers'] : [] as $server) {
            $lines[] = ['Server', "{$server['address']}, version {$server['version']}"];
        }
        $lines[] = ['Filter', $filter];
        $lines[] = ['Jobs', $this->jobs()];
        $lines[] = ['Locks', self::holds($this->inventory['totals']['locks'])];
        $lines[] = ['Semaphores', self::holds($this->inventory['totals']['semaphores'])];
        return implode("\n", array_map(
            static fn (array $line): string => str_pad($line[0], 12) . Text::printable($line[1]),
            array_filter($lines, static fn (array $line): bool => $line[1] !== ''),
        ));
    }

    public function notes(): string
    {
        $notes = [];
        if ($this->missesFailures()) {
            $notes[] = 'Laravel records failed jobs elsewhere. `php artisan rsipc:status` counts them.';
        }
        $others = $this->inventory['totals']['locks']['others'];
        if ($others > 0) {
            $count = 'Locks with another ' . ($this->scope->label === '' ? 'lock_prefix' : 'prefix');
            $notes[] = "$count: " . number_format($others) . '. ' . ($this->scope->label === ''
                ? "`php artisan rsipc:status` shows Laravel's, and an empty lock_prefix= in the DSN shows all."
                : '`vendor/bin/rsipc status` shows those.');
        }
        if ($this->scope->dsn()->hasScheme('amqp')) {
            $notes[] = 'This broker does not list its queues. Name those that you miss with --queue.';
        }
        return implode("\n", $notes);
    }

    private function missesFailures(): bool
    {
        $hides = fn (string $name): bool => self::hidesFailures($this->scope, $name);
        return array_filter(array_column($this->inventory['queues'], 'name'), $hides) !== [];
    }

    private function jobs(): string
    {
        $counts = [];
        foreach (['ready', 'delayed', 'running', 'failed'] as $state) {
            $known = array_filter(array_column($this->inventory['queues'], $state), is_int(...));
            if ($known !== [] && !($state === 'failed' && $this->missesFailures())) {
                $counts[] = number_format(array_sum($known)) . " $state";
            }
        }
        return implode(', ', $counts);
    }

    /** @param Totals $totals */
    private static function holds(array $totals): string
    {
        if ($totals['names'] === 0) {
            return '';
        }
        $about = $totals['estimated'] ? 'about ' : '';
        $age = Text::duration($totals['oldest']);
        return implode(', ', array_filter([
            $about . number_format($totals['names']) . ' in use',
            number_format($totals['waiters']) . ' waiting',
            $totals['detached'] ? $about . number_format($totals['detached']) . ' detached' : null,
            $totals['withoutTtl'] ? $about . number_format($totals['withoutTtl']) . ' of those without a ttl' : null,
            $age === null ? null : 'the oldest ' . ($totals['estimated'] ? "seen $age" : $age),
        ]));
    }
}
