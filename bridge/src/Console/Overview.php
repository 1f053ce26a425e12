<?php

declare(strict_types=1);

namespace RsIpc\Console;

use SensitiveParameter;

/** @internal A namespace, as `status` and `top` show it. */
final class Overview
{
    /** @param array<string, mixed> $inventory */
    private function __construct(public readonly array $inventory, public readonly string $text)
    {
    }

    public static function of(#[SensitiveParameter] string $backend): self
    {
        $inventory = rsipc_inspect($backend);
        $rows = [];
        foreach (['LOCK' => $inventory['locks'], 'SEMAPHORE' => $inventory['semaphores']] as $kind => $entries) {
            // What others wait for matters most, and `top` shows only the first lines.
            usort($entries, static fn (array $one, array $other): int => $other['waiters'] <=> $one['waiters']);
            foreach ($entries as ['name' => $name, 'waiters' => $waiters, 'holders' => $holders]) {
                foreach ($holders ?: [null] as $holder) {
                    $rows[$kind][] = [$name, $waiters, ...self::holder($holder)];
                }
            }
        }
        foreach ($inventory['atomics'] as $atomic) {
            $rows['ATOMIC'][] = [$atomic['name'], $atomic['value']];
        }
        foreach ($inventory['tables'] as $table) {
            $fill = $table['limit'] ? round(100 * (int) $table['used'] / $table['limit']) . '%' : null;
            $size = Text::mebibytes($table['size']);
            $rows['TABLE'][] = [$table['name'], $table['entries'], $fill, $size, $table['evictions']];
        }
        foreach ($inventory['queues'] as $it) {
            $oldest = Text::duration($it['oldestReadyAt'] === null ? null : microtime(true) - $it['oldestReadyAt']);
            $rows['QUEUE'][] = [$it['name'], $it['ready'], $it['delayed'], $it['running'], $it['failed'], $oldest];
        }
        foreach ($inventory['limiters'] as $it) {
            $rows['LIMITER'][] = [$it['name'], $it['keys'], Text::mebibytes($it['size'])];
        }
        foreach ($inventory['unreadable'] as $it) {
            $rows['UNREADABLE'][] = [$it['name'], $it['kind'], $it['cause'], $it['location'], $it['error']];
        }

        $sections = [];
        foreach ($rows as $kind => $section) {
            $sections[] = Text::columns([$kind, ...self::headings($kind)], $section);
        }
        return new self($inventory, implode("\n\n", $sections) ?: 'Nothing is held or stored.');
    }

    /** @return list<string> */
    private static function headings(string $kind): array
    {
        return match ($kind) {
            'ATOMIC' => ['VALUE'],
            'TABLE' => ['ENTRIES', 'FILL', 'SIZE', 'EVICTIONS'],
            'QUEUE' => ['READY', 'DELAYED', 'RUNNING', 'FAILED', 'OLDEST'],
            'LIMITER' => ['KEYS', 'SIZE'],
            'UNREADABLE' => ['KIND', 'CAUSE', 'LOCATION', 'ERROR'],
            default => ['WAITERS', 'HOLD', 'PID', 'HOST', 'AGE', 'TTL', 'OWNER'],
        };
    }

    /**
     * @param array{owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float,
     *     permits?: int}|null $holder
     * @return list<string|int|null>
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
}
