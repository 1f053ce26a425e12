<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use RuntimeException;

/** A master, its replica and two Sentinels. They fail over only when the test says so. */
final class RedisSentinels
{
    public RedisServer $master;
    public RedisServer $replica;
    /** @var list<RedisServer> */
    public array $sentinels = [];

    public function __construct(private readonly ?string $sentinelPassword = null)
    {
        $this->master = RedisServer::start('repl-diskless-sync-delay 0');
        $this->replica = startReplicaOf($this->master);
        $config = ["sentinel monitor main 127.0.0.1 {$this->master->port} 2"];
        // Named, so that nobody waits for the Sentinels to find it.
        $config[] = "sentinel known-replica main 127.0.0.1 {$this->replica->port}";
        if ($sentinelPassword !== null) {
            $config[] = "requirepass $sentinelPassword";
        }
        $this->sentinels = [RedisServer::startSentinel(...$config), RedisServer::startSentinel(...$config)];
    }

    /** @param array<string, string|int|float> $options */
    public function dsn(array $options = []): string
    {
        $hosts = implode(',', array_map(fn (RedisServer $sentinel) => $sentinel->address(), $this->sentinels));
        $password = array_filter(['sentinel_password' => $this->sentinelPassword]);
        return "redis+sentinel://$hosts/main" . redisOptions($options + $password);
    }

    /** Promotes the replica, and returns once the first Sentinel has announced that. */
    public function failOver(): void
    {
        $sentinel = $this->sentinels[0];
        if ($this->sentinelPassword !== null) {
            $sentinel->command('AUTH', $this->sentinelPassword);
        }
        eventually(function () use ($sentinel): bool {
            try {
                return $sentinel->command('SENTINEL', 'FAILOVER', 'main') === 'OK';
            } catch (RuntimeException) {
                return false;
            }
        }, 'the Sentinel to know a good replica');
        $masterPort = fn (): int => (int) $sentinel->command('SENTINEL', 'MASTER', 'main')[5];
        eventually(fn () => $masterPort() === $this->replica->port, 'the failover');
        [$this->master, $this->replica] = [$this->replica, $this->master];
    }
}
