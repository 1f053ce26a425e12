<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Closure;
use RsFullException;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Blame;
use RsIpc\Laravel\Room;
use RsQueue;
use RsUnsupportedException;
use Throwable;

/**
 * The RsQueues of one connection.
 *
 * @internal
 */
final class Queues
{
    public readonly Blame $blame;
    /** @var array<array-key, RsQueue> */
    private array $opened = [];

    public function __construct(
        public readonly Backend $backend,
        public readonly string $prefix,
        private readonly int|string|null $size,
        string $sizeSetting,
    ) {
        $this->blame = new Blame($backend->setting, $sizeSetting);
    }

    /** Laravel counts attempts against its own limits, and keeps failed jobs itself. Payloads are JSON. */
    public function open(string $name): RsQueue
    {
        $dsn = $this->backend->dsn();
        return $this->opened[$name] ??= new RsQueue(
            $this->prefix . $name,
            maxAttempts: null,
            keep: 0.0,
            size: $this->size,
            allowedClasses: false,
            backend: $dsn->reveal(),
        );
    }

    /**
     * @template T
     * @param Closure(RsQueue): T $action is run again if it found no room, and caches have given some up
     * @return T
     */
    public function run(string $name, Closure $action): mixed
    {
        try {
            return $action($this->open($name));
        } catch (Throwable $error) {
            $isCrowdedOut = $error instanceof RsFullException
                && $this->size === null
                && $this->backend->configured->hasScheme('shm');
            return $isCrowdedOut && Room::reclaim($this->backend->dsn())
                ? $this->run($name, $action)
                : throw $this->blame->annotate($error);
        }
    }

    /** @return array<array-key, array{ready: int, delayed: ?int, running: ?int, ...}> of those that exist, by name */
    public function counts(): array
    {
        $dsn = $this->backend->dsn();
        if ($dsn->hasScheme('amqp')) {
            throw new RsUnsupportedException('amqp:// has no list of its queues: ask for each queue by its name');
        }
        try {
            $queues = rsipc_inspect($dsn->reveal(), holds: false)['queues'];
        } catch (Throwable $error) {
            throw $this->blame->annotate($error);
        }
        $counts = [];
        foreach ($queues as $queue) {
            if (str_starts_with($queue['name'], $this->prefix)) {
                $counts[substr($queue['name'], strlen($this->prefix))] = $queue;
            }
        }
        return $counts;
    }
}
