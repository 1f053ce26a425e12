<?php

declare(strict_types=1);

namespace RsIpc\Console;

use RsIpc\WorkerPool\Fork;
use RsIpc\WorkerPool\Quietly;

/**
 * @internal A command and all that it has started.
 *
 * A process group does not cover them: `timeout` and `setsid` leave it, and on a terminal the command has none of its
 * own. So they are also found by their parents, and orphans by a descriptor that they inherit, the marker.
 */
final class ProcessTree
{
    /** @var resource */
    private readonly mixed $marker;
    /** What the marker's link in /proc says. */
    private readonly string $link;
    /** When this process began, in the kernel's ticks. No member is older. */
    private readonly int $earliest;
    private int $root = 0;
    /** @var array<int, int> each known member's start, which tells it from a later process with its pid */
    private array $known = [];

    public function __construct()
    {
        [$this->marker] = Fork::socketPair(STREAM_SOCK_STREAM);
        $this->link = 'socket:[' . ((fstat($this->marker) ?: [])['ino'] ?? 0) . ']';
        $this->earliest = self::stat('self')['start'] ?? 0;
    }

    public static function hasTerminal(): bool
    {
        return (self::stat('self')['terminal'] ?? 0) !== 0;
    }

    /** For each fork but the command. */
    public function closeMarker(): void
    {
        fclose($this->marker);
    }

    public function setRoot(int $pid): void
    {
        $this->root = $pid;
        $this->known = [$pid => self::stat($pid)['start'] ?? -1];
    }

    public function isAlive(): bool
    {
        return $this->members() !== [];
    }

    public function terminate(): void
    {
        foreach ($this->members() as $pid) {
            posix_kill($pid, SIGTERM);
        }
    }

    /** Stops them all first, so that none forks or is orphaned unseen. */
    public function kill(): void
    {
        $stopped = [];
        while (($running = array_diff($this->members(), $stopped)) !== []) {
            foreach ($running as $pid) {
                posix_kill($pid, SIGSTOP);
                $stopped[] = $pid;
            }
        }
        foreach ($stopped as $pid) {
            posix_kill($pid, SIGKILL);
        }
    }

    /** @return list<int> those that live, and that this user may signal */
    private function members(): array
    {
        $members = [];
        $children = [];
        foreach (array_filter(array_map(intval(...), scandir('/proc', SCANDIR_SORT_NONE) ?: [])) as $pid) {
            $stat = self::stat($pid);
            if ($stat === null || $stat['start'] < $this->earliest) {
                continue;
            }
            $children[$stat['parent']][$pid] = $stat['start'];
            $isKnown = ($this->known[$pid] ?? null) === $stat['start'];
            if ($isKnown || $stat['group'] === $this->root || $this->hasMarker($pid)) {
                $members[$pid] = $stat['start'];
            }
        }
        for ($generation = $members; $generation !== []; $members += $generation) {
            $generation = array_diff_key(array_replace([], ...array_intersect_key($children, $generation)), $members);
        }
        $this->known = $members;
        return array_values(array_filter(array_keys($members), static fn (int $pid): bool => posix_kill($pid, 0)));
    }

    private function hasMarker(int $pid): bool
    {
        $links = Quietly::call(static fn (): array => array_map(readlink(...), glob("/proc/$pid/fd/*") ?: []));
        return in_array($this->link, $links, true);
    }

    /** @return ?array{parent: int, group: int, terminal: int, start: int} null when it is dead */
    private static function stat(int|string $pid): ?array
    {
        $line = (string) Quietly::call(static fn () => file_get_contents("/proc/$pid/stat"));
        // The fields after the program's name, which may hold anything.
        $fields = explode(' ', substr((string) strrchr($line, ')'), 2));
        $number = static fn (int $index): int => (int) ($fields[$index] ?? 0);
        // A zombie with threads left still runs.
        if (count($fields) < 20 || $fields[0] === 'Z' && $number(17) <= 1) {
            return null;
        }
        return ['parent' => $number(1), 'group' => $number(2), 'terminal' => $number(4), 'start' => $number(19)];
    }
}
