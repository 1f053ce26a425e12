--TEST--
Locks, semaphores and queues refuse a server that may evict, and a cache does not
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

function callsThatMustLast(string $dsn): array
{
    $calls = array_intersect_key(firstCalls($dsn), array_flip(['lock', 'pop']));
    $calls[] = fn () => (new RsSemaphore('job', backend: $dsn))->synchronized(fn () => true);
    return [...$calls, fn () => (new RsQueue('other', backend: $dsn))->push('letter')];
}

foreach (['volatile-lru', 'allkeys-lru'] as $policy) {
    $server = RedisServer::start('maxmemory 64mb', "maxmemory-policy $policy", 'rename-command CONFIG ""');
    $dsn = $server->dsn();
    foreach (callsThatMustLast($dsn) as $call) {
        $refusal = assertThrows(RsBackendException::class, $call, $policy, 'noeviction', 'allow_eviction=1');
        assertFalse($refusal->mayHaveRun());
    }
    assertSame([], $server->keys());
    assertSame(7, (new RsSharedTable('cache', backend: $dsn))->remember('key', fn () => 7));
    assertSame(1, (new RsAtomic('visits', backend: $dsn))->add());
    array_map(fn (Closure $call) => $call(), callsThatMustLast("$dsn&allow_eviction=1"));
    assertSame([1], array_column(rsipc_inspect($dsn)['queues'], 'ready'));
}

// A policy with no limit evicts nothing. When a limit comes, what is under way can still end.
$server = RedisServer::start('maxmemory-policy allkeys-lru');
$dsn = $server->dsn();
[$lock, $queue] = [new RsLock('held', backend: $dsn), new RsQueue('mail', backend: $dsn)];
$lock->acquire();
$queue->push('letter');
$job = $queue->pop(0);
$server->command('CONFIG', 'SET', 'maxmemory', '64mb');
eventually(function () use ($dsn): bool {
    try {
        return !canAcquire($dsn, 'job');
    } catch (RsBackendException $refusal) {
        return str_contains($refusal->getMessage(), 'allkeys-lru');
    }
}, 'an open connection to notice');
$job->ack();
assertTrue($lock->release());
$server->command('CONFIG', 'SET', 'maxmemory-policy', 'noeviction');
assertTrue(canAcquire($dsn, 'job'));

// Each master of a Cluster is judged by itself.
$cluster = startCluster();
$dsn = $cluster->dsn();
$cluster->masterOf($cluster->slotOf('a'))->command('CONFIG', 'SET', 'maxmemory', '64mb');
$cluster->masterOf($cluster->slotOf('a'))->command('CONFIG', 'SET', 'maxmemory-policy', 'volatile-ttl');
assertThrows(RsBackendException::class, fn () => canAcquire($dsn, '{a}'), 'volatile-ttl');
assertTrue(canAcquire($dsn, '{b}'));
echo "ok\n";
?>
--EXPECT--
ok
