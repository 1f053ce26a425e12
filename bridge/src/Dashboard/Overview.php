<?php

declare(strict_types=1);

namespace RsIpc\Dashboard;

use RsIpc\Operations\Doctor\Doctor;
use RsIpc\Operations\Scope;

/** @internal A namespace's inventory and its problems, cut to the size of a page. */
final class Overview
{
    private const MOST_LOCKS = 50;
    /** Holders of one lock, and likewise its waiters. */
    private const MOST_PROCESSES = 10;
    private const MOST_NAMES = 250;

    public function __construct(private readonly Scope $scope)
    {
    }

    /** @return array<string, mixed> */
    public function describe(string $filter, bool $withHolds): array
    {
        $inventory = $this->scope->inspect($filter, self::MOST_LOCKS, $withHolds, estimate: true);
        $report = [
            'time' => microtime(true),
            'scheme' => $inventory['namespace']['scheme'],
            'capabilities' => $inventory['namespace']['capabilities'],
            'memory' => Display::fields($inventory['storage']),
            'totals' => $inventory['totals'],
        ];
        $unlisted = [];
        foreach (['locks', 'semaphores', 'queues', 'tables', 'atomics', 'limiters'] as $kind) {
            /** @var list<array{name: string, label?: string, ...<string, mixed>}> $entries */
            $entries = $inventory[$kind];
            $unlisted[$kind] = max(0, count($entries) - self::MOST_NAMES);
            if ($unlisted[$kind] > 0) {
                usort($entries, static fn (array $a, array $b): int => self::weight($b) <=> self::weight($a));
            }
            $report[$kind] = array_map(self::entry(...), array_slice($entries, 0, self::MOST_NAMES));
        }
        return $report + ['unlisted' => $unlisted];
    }

    /** @return list<array<array-key, mixed>> */
    public function findings(): array
    {
        $problems = [];
        foreach (Doctor::examine($this->scope, estimate: true) as $finding) {
            if ($finding->fix !== null) {
                $problems[] = Display::fields(get_object_vars($finding));
            }
        }
        return $problems;
    }

    /**
     * @param array<string, mixed> $entry
     * @return list<mixed>
     */
    private static function weight(array $entry): array
    {
        return [$entry['ready'] ?? 0, $entry['running'] ?? 0, $entry['failed'] ?? 0, $entry['entries'] ?? 0];
    }

    /**
     * @param array{name: string, label?: string, ...<string, mixed>} $entry
     * @return array<array-key, mixed>
     */
    private static function entry(array $entry): array
    {
        $shown = ['name' => Display::name($entry['name'], $entry['label'] ?? null)];
        foreach (['holders', 'waiting'] as $list) {
            $processes = $entry[$list] ?? null;
            if (is_array($processes)) {
                $shown[$list] = Display::fields(array_slice($processes, 0, self::MOST_PROCESSES));
                $shown["{$list}InAll"] = count($processes);
            }
        }
        // JavaScript's numbers have 53 bits.
        if (is_int($entry['value'] ?? null)) {
            $shown['value'] = (string) $entry['value'];
        }
        return $shown + Display::fields(array_diff_key($entry, $shown, ['label' => true]));
    }
}
