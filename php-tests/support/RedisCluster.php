<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use Closure;

/** A Cluster of three masters. */
final class RedisCluster
{
    private const SLOTS = 16384;
    private const CONFIG = ['cluster-enabled yes', 'repl-diskless-sync-delay 0'];

    /** @var list<RedisServer> */
    public array $nodes = [];

    public function __construct()
    {
        foreach (array_chunk(range(0, self::SLOTS - 1), intdiv(self::SLOTS, 3) + 1) as $index => $slots) {
            $node = RedisServer::start(...self::CONFIG);
            $node->command('CLUSTER', 'ADDSLOTS', ...$slots);
            $node->command('CLUSTER', 'SET-CONFIG-EPOCH', $index + 1);
            $this->join($node);
        }
    }

    /** @param array<string, string|int|float> $options */
    public function dsn(array $options = []): string
    {
        eventually(fn () => array_filter($this->nodes, self::isDown(...)) === [], 'the Cluster to form');
        return "redis+cluster://{$this->nodes[0]->address()},{$this->nodes[1]->address()}" . redisOptions($options);
    }

    public function slotOf(string $key): int
    {
        return $this->nodes[0]->command('CLUSTER', 'KEYSLOT', $key);
    }

    public function masterOf(int $slot): RedisServer
    {
        $ranges = $this->nodes[0]->command('CLUSTER', 'SLOTS');
        [[, , [, $port]]] = array_values(array_filter($ranges, fn ($it) => $it[0] <= $slot && $slot <= $it[1]));
        return array_column($this->nodes, null, 'port')[$port];
    }

    /** @return list<string> */
    public function keys(): array
    {
        return array_merge(...array_map(fn (RedisServer $node) => $node->keys(), $this->nodes));
    }

    /**
     * Moves a slot to another master.
     *
     * @param ?Closure(int): void $meanwhile is told how many keys are still to move: before the first, and after each
     */
    public function migrate(int $slot, ?Closure $meanwhile = null): void
    {
        $source = $this->masterOf($slot);
        $target = $this->nodes[$source === $this->nodes[0] ? 1 : 0];
        $targetId = $target->command('CLUSTER', 'MYID');
        $target->command('CLUSTER', 'SETSLOT', $slot, 'IMPORTING', $source->command('CLUSTER', 'MYID'));
        $source->command('CLUSTER', 'SETSLOT', $slot, 'MIGRATING', $targetId);
        do {
            $meanwhile?->__invoke($source->command('CLUSTER', 'COUNTKEYSINSLOT', $slot));
            $keys = $source->command('CLUSTER', 'GETKEYSINSLOT', $slot, 1);
        } while ($keys !== [] && $source->command('MIGRATE', '127.0.0.1', $target->port, $keys[0], 0, 60_000));
        foreach ([$target, $source, ...$this->nodes] as $node) {
            $node->command('CLUSTER', 'SETSLOT', $slot, 'NODE', $targetId);
        }
    }

    /** Gives a replica that has caught up. */
    public function addReplicaOf(RedisServer $master): RedisServer
    {
        $replica = RedisServer::start(...self::CONFIG);
        $this->join($replica);
        $id = $master->command('CLUSTER', 'MYID');
        eventually(fn () => str_contains($replica->command('CLUSTER', 'NODES'), $id), 'the nodes to meet');
        $replica->command('CLUSTER', 'REPLICATE', $id);
        eventually(fn () => $replica->info('master_link_status') === 'up', 'the replica to catch up');
        return $replica;
    }

    private function join(RedisServer $newcomer): void
    {
        foreach ($this->nodes as $node) {
            $newcomer->command('CLUSTER', 'MEET', '127.0.0.1', $node->port);
        }
        $this->nodes[] = $newcomer;
    }

    private static function isDown(RedisServer $node): bool
    {
        return processState($node->process->pid) !== null
            && !str_contains($node->command('CLUSTER', 'INFO'), 'cluster_state:ok');
    }
}
