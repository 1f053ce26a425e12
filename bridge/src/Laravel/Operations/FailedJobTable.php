<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Operations;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\ConnectionResolverInterface;
use Illuminate\Database\Query\Builder;
use Illuminate\Queue\Failed\DatabaseFailedJobProvider;
use Illuminate\Queue\Failed\DatabaseUuidFailedJobProvider;
use Illuminate\Queue\Failed\FailedJobProviderInterface;
use RsIpc\Laravel\Queue\Queue;
use RsIpc\Laravel\Services;
use RsIpc\Operations\FailedJobStore;
use RsIpc\Operations\Jobs;
use RuntimeException;

/**
 * Laravel's record of the jobs that failed on some connections. Its providers can only load the whole record, so a
 * table is queried directly.
 *
 * @internal
 * @psalm-type Record = array{id: int|string, uuid?: string, connection: string, queue: string, payload: string,
 *     exception: string, total?: int|string}
 */
final class FailedJobTable implements FailedJobStore
{
    /** @var array<array-key, Queue> */
    private readonly array $connections;

    /** @param list<Queue> $connections */
    public function __construct(private readonly Container $app, array $connections)
    {
        $names = array_map(static fn (Queue $connection): string => $connection->getConnectionName(), $connections);
        $this->connections = array_combine($names, $connections);
    }

    public function counts(): array
    {
        $groups = $this->table()?->select(['connection', 'queue'])->selectRaw('count(*) as total')
            ->whereIn('connection', array_map(strval(...), array_keys($this->connections)))
            ->groupBy('connection', 'queue')->get()->all();
        $counts = [];
        foreach (self::records($groups ?? $this->provider()->all()) as $record) {
            $queue = $this->queueOf($record);
            if ($queue !== null) {
                $counts[$queue] = ($counts[$queue] ?? 0) + (int) ($record['total'] ?? 1);
            }
        }
        return $counts;
    }

    public function isKeptIn(string $queue): bool
    {
        return false;
    }

    /** The first to fail come first. A cursor is a row's id, or else how many have been passed. */
    public function page(string $queue, int $limit, ?string $after): array
    {
        $query = $this->table()?->where(function (Builder $any) use ($queue): void {
            $any->whereRaw('1 = 0');
            foreach ($this->connections as $name => $connection) {
                $prefix = $connection->queues()->prefix;
                if (str_starts_with($queue, $prefix)) {
                    $own = ['connection' => (string) $name, 'queue' => substr($queue, strlen($prefix))];
                    $any->orWhere(static fn (Builder $both): Builder => $both->where($own));
                }
            }
        });
        $records = $query === null
            ? array_slice($this->loadAll($queue), (int) $after, $limit)
            : self::records($query->where('id', '>', (int) $after)->orderBy('id')->limit($limit)->get()->all());

        $jobs = [];
        $hasUuids = $this->provider() instanceof DatabaseUuidFailedJobProvider;
        foreach ($records as $position => $record) {
            $cursor = $query === null ? (int) $after + $position + 1 : $record['id'];
            $parts = explode("\nStack trace:\n", $record['exception'], 2);
            $id = $hasUuids ? $record['uuid'] ?? '' : $record['id'];
            $jobs[] = Jobs::failure((string) $id, (string) $cursor, $record['payload'], $parts[0])
                + (isset($parts[1]) ? ['trace' => $parts[1]] : []);
        }
        return $jobs;
    }

    /** Not by `queue:retry`, which unserializes the job. A kill in between leaves it in both places. */
    public function requeue(string $queue, string $id): bool
    {
        $record = $this->find($queue, $id);
        if ($record === null) {
            return false;
        }
        /** @var mixed $payload */
        $payload = json_decode($record['payload'], true);
        if (is_array($payload) && isset($payload['retryUntil'])) {
            throw new RuntimeException("This job must renew its retryUntil. Run: php artisan queue:retry $id");
        }
        $this->connections[$record['connection']]->pushRaw($record['payload'], $record['queue']);
        $this->provider()->forget($id);
        return true;
    }

    public function forget(string $queue, string $id): bool
    {
        return $this->find($queue, $id) !== null && $this->provider()->forget($id);
    }

    /** @return list<Record> */
    private function loadAll(string $queue): array
    {
        $records = [];
        foreach (self::records(array_reverse($this->provider()->all())) as $record) {
            if ($this->queueOf($record) === $queue) {
                $records[] = $record;
            }
        }
        return $records;
    }

    /** @return ?Record */
    private function find(string $queue, string $id): ?array
    {
        // A database would take the digits that another id starts with for a number, or refuse it.
        $isNoId = $this->provider() instanceof DatabaseFailedJobProvider && !ctype_digit($id);
        $record = self::records($isNoId ? [] : array_filter([$this->provider()->find($id)]))[0] ?? null;
        return $record !== null && $this->queueOf($record) === $queue ? $record : null;
    }

    /** @param array{connection: string, queue: string, ...} $record */
    private function queueOf(array $record): ?string
    {
        $connection = $this->connections[$record['connection']] ?? null;
        return $connection === null ? null : $connection->queues()->prefix . $record['queue'];
    }

    /**
     * @param array<array-key, mixed> $rows
     * @return list<Record>
     */
    private static function records(array $rows): array
    {
        $fields = static fn (mixed $row): mixed => is_object($row) ? get_object_vars($row) : $row;
        /** @var list<Record> */
        return array_map($fields, array_values($rows));
    }

    private function provider(): FailedJobProviderInterface
    {
        /** @var FailedJobProviderInterface */
        return $this->app->make('queue.failer');
    }

    private function table(): ?Builder
    {
        $provider = $this->provider();
        if (!$provider instanceof DatabaseFailedJobProvider && !$provider instanceof DatabaseUuidFailedJobProvider) {
            return null;
        }
        /** @var array{database?: ?string, table: string} $settings */
        $settings = Services::get($this->app, Config::class)->get('queue.failed');
        return Services::get($this->app, ConnectionResolverInterface::class)
            ->connection($settings['database'] ?? null)
            ->table($settings['table']);
    }
}
