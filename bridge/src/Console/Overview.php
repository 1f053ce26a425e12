<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\Operations\Scope;
use RsIpc\Operations\Shares;
use ValueError;

/**
 * A namespace, as `status` and `top` show it: a summary, and then what matters most of each kind.
 *
 * @internal
 * @psalm-import-type Hold from Scope
 * @psalm-import-type Holder from Scope
 * @psalm-import-type Inventory from Scope
 * @psalm-import-type Queue from Scope
 * @psalm-import-type Totals from Scope
 * @psalm-type Row = list<string|int|null>
 */
final class Overview
{
    public const ROWS = 10;

    /** Of one lock's holders, and of its waiters, unless everything is listed. */
    private const ROWS_PER_LOCK = 3;
    private const HOLD_HEADINGS = ['WAITERS', 'HOLD', 'PID', 'HOST', 'AGE', 'TTL', 'OWNER'];
    private const QUEUE_HEADINGS = ['READY', 'DELAYED', 'RUNNING', 'FAILED', 'OLDEST', 'WORKERS', 'FILL', 'STATE'];

    /** @param Inventory $inventory */
    private function __construct(
        private readonly Scope $scope,
        private readonly array $inventory,
        private readonly string $filter,
        private readonly ?int $limit,
    ) {
    }

    public static function of(Scope $scope, Arguments $arguments, Answer $answer): self
    {
        $filter = $arguments->word('filter');
        if (preg_match('#^\s*[a-z+]+://#i', $filter) && Invocation::withoutPasswords($filter) !== $filter) {
            throw new ValueError('That filter looks like a DSN. Give a DSN as --backend');
        }
        $limit = match (true) {
            $arguments->flag('all') => null,
            $arguments->option('limit') !== null => $arguments->integer('limit', 0),
            default => $answer->isJson ? null : self::ROWS,
        };
        $scope = $scope->askingFor([...$arguments->options('queue'), ...$filter === '' ? [] : [$filter]]);
        $look = static fn (string $filter): self
            => new self($scope, $scope->inspect($filter, $limit, estimate: $limit !== null), $filter, $limit);
        $overview = $look($filter);
        // It may have been copied from a list, with its escapes.
        return Text::unescaped($filter) !== $filter && $overview->sections() === []
            ? $look(Text::unescaped($filter))
            : $overview;
    }

    /** @return Inventory */
    public function data(): array
    {
        return $this->inventory;
    }

    public function text(): string
    {
        $nothing = $this->filter === '' ? 'Nothing is held or stored.' : 'No name contains that.';
        $summary = new Summary($this->scope, $this->inventory);
        $parts = [$summary->text($this->filter), ...($this->sections() ?: [$nothing]), $summary->notes()];
        return implode("\n\n", array_filter($parts));
    }

    /** @return array<int, string> */
    private function sections(): array
    {
        ['locks' => $locks, 'semaphores' => $semaphores, 'totals' => $totals] = $inventory = $this->inventory;
        return array_filter([
            $this->section(['QUEUE', ...self::QUEUE_HEADINGS], $this->queues()),
            $this->holds('LOCK', $locks, $totals['locks']),
            $this->holds('SEMAPHORE', $semaphores, $totals['semaphores']),
            $this->section(['WAITING FOR', 'PID', 'HOST', 'WAITED'], $this->waiters([...$locks, ...$semaphores])),
            $this->section(['TABLE', 'ENTRIES', 'FILL', 'SIZE', 'EVICTIONS', 'HITS'], $this->tables()),
            $this->section(['ATOMIC', 'VALUE'], array_map(
                static fn (array $it): array => [$it['name'], $it['value']],
                $inventory['atomics'],
            )),
            $this->section(['LIMITER', 'KEYS', 'SIZE'], array_map(
                static fn (array $it): array => [$it['name'], $it['keys'], Text::bytes($it['size'])],
                $inventory['limiters'],
            )),
            $this->section(['UNREADABLE', 'KIND', 'CAUSE', 'LOCATION', 'ERROR'], array_map(
                static fn (array $it): array => [$it['name'], $it['kind'], $it['cause'], $it['location'], $it['error']],
                $inventory['unreadable'],
            )),
        ]);
    }

    /**
     * @param list<string> $headings
     * @param list<Row> $rows
     */
    private function section(array $headings, array $rows): string
    {
        $shown = array_slice($rows, 0, $this->limit);
        return $rows === [] ? '' : Text::columns($headings, $shown) . self::more(count($rows) - count($shown));
    }

    private static function more(int $count, bool $isEstimate = false): string
    {
        $number = ($isEstimate ? 'about ' : '') . number_format($count);
        return $count > 0 ? "\n... and $number more. Give a part of a name to see those, or --all." : '';
    }

    /**
     * @param list<Hold> $holds
     * @param Totals $totals
     */
    private function holds(string $kind, array $holds, array $totals): string
    {
        usort($holds, static fn (array $one, array $other): int => $other['waiters'] <=> $one['waiters']);
        $rows = [];
        foreach ($holds as ['label' => $label, 'waiters' => $waiters, 'holders' => $holders]) {
            $shown = array_slice($holders, 0, $this->rowsPerLock());
            foreach ($shown ?: [null] as $holder) {
                $rows[] = [$label, $waiters, ...self::holder($holder)];
            }
            if (count($shown) < count($holders)) {
                $rows[] = [$label, $waiters, (count($holders) - count($shown)) . ' more', ...array_fill(0, 5, null)];
            }
        }
        $more = self::more($totals['names'] - count($holds), $totals['estimated']);
        return $totals['names'] === 0 ? '' : Text::columns([$kind, ...self::HOLD_HEADINGS], $rows) . $more;
    }

    private function rowsPerLock(): ?int
    {
        return $this->limit === null ? null : self::ROWS_PER_LOCK;
    }

    /**
     * @param ?Holder $holder
     * @return Row
     */
    private static function holder(?array $holder): array
    {
        if ($holder === null) {
            return array_fill(0, 6, null);
        }
        $permits = $holder['permits'] ?? null;
        $hold = match ($permits) {
            null => $holder['shared'] ? 'shared' : 'exclusive',
            1 => '1 permit',
            default => "$permits permits",
        };
        return [
            $holder['detached'] ? "$hold, detached" : $hold,
            $holder['pid'],
            $holder['host'],
            Text::duration($holder['age']),
            Text::duration($holder['ttl']),
            $holder['owner'],
        ];
    }

    /**
     * @param list<Hold> $holds
     * @return list<Row>
     */
    private function waiters(array $holds): array
    {
        $rows = [];
        foreach ($holds as ['label' => $label, 'waiting' => $waiting]) {
            foreach (array_slice($waiting, 0, $this->rowsPerLock()) as $it) {
                if ($it['pid'] !== null) {
                    $rows[] = [$label, $it['pid'], $it['host'], Text::duration($it['age'])];
                }
            }
        }
        return $rows;
    }

    /** @return list<Row> */
    private function queues(): array
    {
        $queues = $this->inventory['queues'];
        if (count($queues) > ($this->limit ?? PHP_INT_MAX)) {
            $urgency = static fn (array $queue): array => [$queue['ready'], $queue['failed']];
            usort($queues, static fn (array $one, array $other): int => $urgency($other) <=> $urgency($one));
        }
        return array_map(fn (array $queue): array => [
            $queue['label'],
            $queue['ready'],
            $queue['delayed'],
            $queue['running'],
            Summary::hidesFailures($this->scope, $queue['name']) ? "{$queue['failed']}+?" : $queue['failed'],
            Text::since($queue['oldestReadyAt']),
            $queue['workers'],
            Text::percent($queue['fill']),
            self::state($queue),
        ], $queues);
    }

    /** @param Queue $queue */
    private static function state(array $queue): ?string
    {
        $words = array_keys(array_filter([
            'full' => (float) $queue['fill'] >= 0.95,
            'paused' => $queue['paused'],
            'no worker' => $queue['ready'] > 0 && $queue['workers'] === 0 && !$queue['running'],
            'volatile' => $queue['durable'] === false,
        ]));
        return implode(', ', $words) ?: null;
    }

    /** @return list<Row> */
    private function tables(): array
    {
        return array_map(static fn (array $table): array => [
            $table['label'],
            $table['entries'],
            Text::percent(Shares::tableFill($table)),
            Text::bytes($table['size']),
            $table['evictions'],
            Text::percent(Shares::hitRate($table)),
        ], $this->inventory['tables']);
    }
}
