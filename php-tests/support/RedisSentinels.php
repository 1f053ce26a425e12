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

    /** @param list<string> $serverConfig */
    public function __construct(private readonly ?string $sentinelPassword = null, array $serverConfig = [])
    {
        $this->master = RedisServer::start('repl-diskless-sync-delay 0', ...$serverConfig);
        $this->replica = startReplicaOf($this->master, ...$serverConfig);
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
        $this->promote(leader: 0);
        $masterPort = fn (): int => (int) $this->sentinels[0]->command('SENTINEL', 'MASTER', 'main')[5];
        eventually(fn () => $masterPort() === $this->master->port, 'the failover');
    }

    /** Has one Sentinel fail over, and returns as soon as it names the replica: before +switch-master. */
    public function promote(int $leader): void
    {
        $sentinel = $this->sentinels[$leader];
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
        $masterPort = fn (): int => (int) $sentinel->command('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'main')[1];
        eventually(fn () => $masterPort() === $this->replica->port, 'the promotion');
        [$this->master, $this->replica] = [$this->replica, $this->master];
    }
}
