--TEST--
Redis DSNs take what people type, and name what is wrong
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$address = $server->address();
$lock = new RsLock('job', backend: $server->dsn());
$lock->acquire();
$spellings = [" REDIS://$address/ ", "redis://$address/0", "redis://LocalHost:$server->port"];
array_push($spellings, "redis+unix://$server->socket", "valkey://$address", "tcp://$address?database=0");
foreach ($spellings as $dsn) {
    assertFalse(canAcquire($dsn, 'job'), $dsn);
}
assertTrue(canAcquire("redis://$address/1", 'job') && canAcquire("redis://$address?prefix=other:", 'job'));
$elsewhere = new RsLock('other', backend: "redis://$address/2");
$elsewhere->acquire();
foreach (["redis://$address?database=2", "redis://$address?dbindex=2", "redis://$address/2?db=2"] as $dsn) {
    assertFalse(canAcquire($dsn, 'other'), $dsn);
}
$elsewhere->release();

$mistakes = [
    "redis://$address/1?dbindex=2" => 'two databases',
    "redis+cluster://$address?database=1" => 'database',
    'redis://' => 'host',
    'redis://127.0.0.1:0' => 'port',
    "redis://$address/cache" => 'database',
    "redis://$address,$address" => 'redis+cluster://',
    "redis://$address?lease=0.01" => 'lease',
    "redis://$address?replicas=-1" => 'replicas',
    "redis://$address?tls_ca=x" => 'tls_ca',
    "rediss://$address?tls_key=x" => 'tls_cert',
    "redis+sentinel://$address" => 'master',
    "redis+cluster://$address/1" => 'database',
    "redis+cluster://$address?prefix={" => 'hash tag',
    'redis+unix://socket' => 'path',
];
foreach ($mistakes as $dsn => $mention) {
    assertThrows(ValueError::class, fn () => new RsLock('job', backend: $dsn), $mention);
}

$sentinel = RedisServer::startSentinel();
$node = RedisServer::start('cluster-enabled yes');
$mismatches = [
    "redis://{$sentinel->address()}" => 'redis+sentinel://',
    "redis://{$node->address()}" => 'redis+cluster://',
    "redis+cluster://$address" => 'cluster support disabled',
    "redis+sentinel://{$sentinel->address()}/unknown" => 'does not know it',
];
foreach ($mismatches as $dsn => $mention) {
    assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'), $mention);
}
$lock->release();
echo "ok\n";
?>
--EXPECT--
ok
