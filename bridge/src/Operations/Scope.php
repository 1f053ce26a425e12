<?php

declare(strict_types=1);

namespace RsIpc\Operations;

use RsIpc\Support\Dsn;
use RsLock;
use RsSharedTable;
use RuntimeException;
use Throwable;

/**
 * One namespace, as an application uses it. Nothing here creates what an operator has misspelt.
 *
 * @internal
 * @psalm-type Holder = array{
 *     owner: ?string, pid: ?int, host: ?string, shared: bool, detached: bool, age: ?float, ttl: ?float, permits?: int,
 * }
 * @psalm-type Hold = array{
 *     name: string, label: string, waiters: int, holders: list<Holder>,
 *     waiting: list<array{pid: ?int, host: ?string, age: ?float}>,
 * }
 * @psalm-type Totals = array{
 *     names: int, holders: int, waiters: int, detached: int, withoutTtl: int, oldest: ?float, others: int,
 *     estimated: bool,
 * }
 * @psalm-type Queue = array{
 *     name: string, label: string, ready: int, delayed: ?int, running: ?int, failed: ?int, oldestReadyAt: ?float,
 *     paused: ?bool, size: ?int, used: ?int, limit: ?int, pushed: ?int, started: ?int, done: ?int, retried: ?int,
 *     failures: ?int, waitTime: ?float, runTime: ?float, fill: ?float, workers: ?int, durable: ?bool,
 * }
 * @psalm-type Table = array{
 *     name: string, label: string, entries: int, size: ?int, used: ?int, evictions: ?int, maxValueSize: int,
 *     limit: ?int, hits: ?int, misses: ?int,
 * }
 * @psalm-type Storage = array{kind: 'memory'|'disk'|'redis', location: string, used: int, limit: ?int, free: ?int}
 * @psalm-type Unreadable = array{name: string, kind: string, location: string, cause: string, error: string}
 * @psalm-type Inventory = array{
 *     locks: list<Hold>, semaphores: list<Hold>, atomics: list<array{name: string, value: int}>, tables: list<Table>,
 *     queues: list<Queue>, limiters: list<array{name: string, keys: int, size: ?int}>,
 *     servers: list<array{address: string, version: string, evictionPolicy: ?string, maxMemory: ?int}>,
 *     unreadable: list<Unreadable>, storage: list<Storage>, totals: array{locks: Totals, semaphores: Totals},
 *     namespace: array{dsn: string, scheme: string, location: string, capabilities: list<string>},
 * }
 */
final class Scope
{
    /** The kind under which a framework's record of failed jobs is listed as unreadable. */
    public const FAILED_JOBS = 'failed jobs';

    private const UNKNOWN_OF_A_QUEUE = [
        'oldestReadyAt', 'paused', 'size', 'used', 'limit', 'pushed', 'started', 'done', 'retried', 'failures',
        'waitTime', 'runTime', 'fill', 'workers', 'durable',
    ];

    /** @var list<string> */
    private array $moreQueues = [];

    /**
     * @param string $label the settings that name it
     * @param bool $mayFollowIni whether some of its users may take their DSN from rsipc.backend
     */
    public function __construct(
        private readonly Dsn $dsn,
        public readonly string $label,
        public readonly Conventions $conventions,
        public readonly bool $mayFollowIni = false,
    ) {
    }

    /** The DSN without its password. */
    public function name(): string
    {
        return rsipc_namespace($this->dsn->reveal())['dsn'];
    }

    public function dsn(): Dsn
    {
        return $this->dsn;
    }

    /** @param list<string> $queues names or labels, for a broker that cannot list its queues */
    public function askingFor(array $queues): self
    {
        $scope = clone $this;
        foreach ($this->has('list') ? [] : $queues as $queue) {
            array_push($scope->moreQueues, ...$this->conventions->names('queue', $queue));
        }
        return $scope;
    }

    public function has(string $capability): bool
    {
        return in_array($capability, rsipc_namespace($this->dsn->reveal())['capabilities'], true);
    }

    /**
     * As rsipc_inspect(), less what is another application's, and with the framework's failed jobs.
     *
     * @param bool $everyLock also those without the application's prefixes
     * @return Inventory
     */
    public function inspect(
        string $filter = '',
        ?int $limit = null,
        bool $holds = true,
        bool $estimate = false,
        bool $everyLock = false,
    ): array {
        $prefixes = $everyLock ? [] : $this->conventions->lockPrefixes();
        $named = array_values(array_unique([...$this->conventions->queues, ...$this->moreQueues]));
        $inventory = rsipc_inspect($this->dsn->reveal(), $holds, $filter, $limit, $prefixes, $named, $estimate);
        $queues = $inventory['queues'];
        try {
            $queues = $this->withFailedJobs($queues, $filter);
        } catch (Throwable $error) {
            foreach (array_keys($queues) as $position) {
                $queues[$position]['failed'] = null;
            }
            $inventory['unreadable'][] = [
                'name' => $this->label,
                'kind' => self::FAILED_JOBS,
                'location' => 'the record of failed jobs',
                'cause' => 'inaccessible',
                'error' => $error->getMessage(),
            ];
        }
        /** @var Inventory */
        return array_replace($inventory, [
            'locks' => $this->labelled('lock', $inventory['locks']),
            'semaphores' => $this->labelled(null, $inventory['semaphores']),
            'tables' => $this->labelled('table', $inventory['tables']),
            'queues' => $this->labelled('queue', $queues),
        ]);
    }

    /** Whether anything is held or stored. False too when that cannot be told. */
    public function isInUse(): bool
    {
        try {
            $found = $this->inspect(limit: 1, estimate: true);
        } catch (Throwable) {
            return false;
        }
        return [...$found['locks'], ...$found['semaphores'], ...$found['tables'], ...$found['queues']] !== [];
    }

    /** @return list<string> the back end's names of the locks that are held, and that this name or label may mean */
    public function heldLocks(string $given): array
    {
        $isHeld = fn (string $name): bool => (new RsLock($name, backend: $this->dsn->reveal()))->isLocked();
        return array_values(array_filter(array_unique($this->conventions->names('lock', $given)), $isHeld));
    }

    public function unlock(string $name): bool
    {
        $held = $this->heldLocks($name);
        if (count($held) > 1 && !in_array($name, $held, true)) {
            throw new RuntimeException('That may mean "' . implode('" or "', $held) . '". Give the whole name.');
        }
        $name = count($held) === 1 ? $held[0] : $name;
        return $held !== [] && (new RsLock($name, backend: $this->dsn->reveal()))->forceRelease();
    }

    /** @return list<string> the back end's names of the queues that this name or label may mean */
    public function queuesNamed(string $given): array
    {
        $names = array_values(array_unique($this->conventions->names('queue', $given)));
        $exists = fn (string $name): bool => in_array($name, $this->conventions->queues, true)
            || Existing::has('queue', $name, $this->dsn->reveal())
            || isset($this->conventions->failedJobs()?->counts()[$name]);
        return in_array($given, $names, true) && $exists($given)
            ? [$given]
            : array_values(array_filter(array_diff($names, [$given]), $exists));
    }

    public function jobs(string $queue): Jobs
    {
        $names = $this->queuesNamed($queue);
        $name = match (count($names)) {
            1 => $names[0],
            0 => throw Existing::missing('queue', $queue, $this->conventions->command('status')),
            default => throw new RuntimeException('That may mean "' . implode('" or "', $names) . '". Give one.'),
        };
        $dsn = $this->dsn->reveal();
        $capabilities = rsipc_namespace($dsn)['capabilities'];
        return new Jobs($name, Existing::anyQueue($name, $dsn), $capabilities, $this->conventions->failedJobs());
    }

    public function table(string $name): RsSharedTable
    {
        if ($this->conventions->label('table', $name) === null) {
            throw Existing::missing('table', $name, $this->conventions->command('status'));
        }
        return Existing::table($name, $this->dsn->reveal());
    }

    /**
     * @param list<array{name: string, failed: ?int, ...}> $queues
     * @return list<array{name: string, ...}>
     */
    private function withFailedJobs(array $queues, string $filter): array
    {
        $store = $this->conventions->failedJobs();
        $counts = $store?->counts() ?? [];
        foreach ($queues as $position => $queue) {
            $more = $counts[$queue['name']] ?? 0;
            unset($counts[$queue['name']]);
            $waiting = $store?->isKeptIn($queue['name']) ? ['ready' => 0, 'oldestReadyAt' => null] : [];
            $failed = $more === 0 ? $queue['failed'] : (int) $queue['failed'] + $more;
            $queues[$position] = array_replace($queue, $waiting, ['failed' => $failed]);
        }
        // The record may outlast a queue.
        foreach (array_filter($counts) as $name => $failed) {
            if (str_contains((string) $name, $filter)) {
                $queues[] = ['name' => (string) $name, 'ready' => 0, 'delayed' => 0, 'running' => 0]
                    + ['failed' => $failed] + array_fill_keys(self::UNKNOWN_OF_A_QUEUE, null);
            }
        }
        return $queues;
    }

    /**
     * @param 'lock'|'table'|'queue'|null $kind
     * @param list<array{name: string, ...}> $entries
     * @return list<array{name: string, label: string, ...}>
     */
    private function labelled(?string $kind, array $entries): array
    {
        $labelled = [];
        foreach ($entries as $entry) {
            $label = $kind === null ? $entry['name'] : $this->conventions->label($kind, $entry['name']);
            if ($label !== null) {
                $labelled[] = $entry + ['label' => $label];
            }
        }
        return $labelled;
    }
}
