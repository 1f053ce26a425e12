<?php

declare(strict_types=1);

use RsIpc\Tests\RedisCluster;
use RsIpc\Tests\RedisSentinels;
use RsIpc\Tests\RedisServer;

// Tests wait this long for a dead holder, and a loaded machine must still renew within it.
const REDIS_LEASE = 2;

/** A DSN on a server of its own, which ends at clean-up. */
function redisDsn(): string
{
    return RedisServer::start()->dsn();
}

/**
 * `redis`, and those of `redis-cluster` and its kin that RSIPC_TEST_BACKENDS names.
 *
 * @return array<string, Closure(): string>
 */
function redisBackends(): array
{
    $backends = ['redis' => redisDsn(...)];
    foreach (redisTopologies() as $topology => $newDsn) {
        if (in_array("redis-$topology", explode(',', (string) getenv('RSIPC_TEST_BACKENDS')), true)) {
            // See with-topologies.php.
            $shared = getenv('RSIPC_TEST_DSN_' . strtoupper($topology));
            $backends["redis-$topology"] = $shared ? fn () => "$shared&prefix=" . uniqueName() . ':' : $newDsn;
        }
    }
    return $backends;
}

/** @return array<string, Closure(): string> */
function redisTopologies(): array
{
    return [
        'tcp' => redisDsn(...),
        'unix' => fn () => 'redis+unix://' . RedisServer::start()->socket . redisOptions(),
        'tls' => function () {
            [$server, $options] = startTlsRedis();
            return "rediss://{$server->address()}" . redisOptions($options);
        },
        'sentinel' => fn () => startSentinels()->dsn(),
        'cluster' => fn () => startCluster()->dsn(),
    ];
}

/** @param array<string, string|int|float> $options */
function redisOptions(array $options = []): string
{
    $options += ['lease' => REDIS_LEASE, 'timeout' => PATIENCE];
    return '?' . http_build_query($options, encoding_type: PHP_QUERY_RFC3986);
}

function startSentinels(?string $sentinelPassword = null): RedisSentinels
{
    return new RedisSentinels($sentinelPassword);
}

function startCluster(): RedisCluster
{
    return new RedisCluster();
}

/** Returns once the replica confirms writes. */
function startReplicaOf(RedisServer $master, string ...$config): RedisServer
{
    $master->command('CONFIG', 'SET', 'repl-diskless-sync-delay', 0);
    $replica = RedisServer::start("replicaof 127.0.0.1 $master->port", 'repl-diskless-sync-delay 0', ...$config);
    eventually(function () use ($master): bool {
        $master->command('SET', 'replicated', 1);
        $master->command('DEL', 'replicated');
        return $master->command('WAIT', 1, 10) === 1;
    }, 'the replica to catch up');
    return $replica;
}

/**
 * A server that speaks only TLS on its port, and wants a client certificate.
 *
 * @return array{RedisServer, array<string, string>} the server, and the DSN options that it takes
 */
function startTlsRedis(): array
{
    $in = tempFolder();
    $request = ['openssl', 'req', '-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1'];
    runCommand([...$request, '-subj', '/CN=authority', '-keyout', "$in/ca.key", '-out', "$in/ca.pem"]);
    runCommand([
        ...$request,
        ...['-subj', '/CN=redis', '-keyout', "$in/key.pem", '-out', "$in/cert.pem"],
        ...['-CA', "$in/ca.pem", '-CAkey', "$in/ca.key", '-addext', 'basicConstraints=CA:FALSE'],
        ...['-addext', 'subjectAltName=IP:127.0.0.1,DNS:redis.test'],
    ]);
    $server = RedisServer::start(
        'port 0',
        'tls-port {port}',
        "tls-ca-cert-file $in/ca.pem",
        "tls-cert-file $in/cert.pem",
        "tls-key-file $in/key.pem",
    );
    return [$server, ['tls_ca' => "$in/ca.pem", 'tls_cert' => "$in/cert.pem", 'tls_key' => "$in/key.pem"]];
}

/** Laravel's locks go by its own prefix and not the DSN's. On a shared server they would meet other tests'. */
function laravelRedisPrefix(string $dsn): string
{
    return (preg_match('/&prefix=(test-\w+:)/', $dsn, $namespace) ? $namespace[1] : '') . 'shop_database_';
}

/** The DSN under which rsipc_inspect() finds an application's locks. */
function laravelLocks(string $dsn): string
{
    return str_starts_with($dsn, 'redis') ? "$dsn&lock_prefix=" . laravelRedisPrefix($dsn) : $dsn;
}
