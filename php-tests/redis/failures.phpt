--TEST--
A server that is down, silent, full or read-only is an RsBackendException, never "busy" or "absent"
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

function assertAllFail(array $calls, string $cause): void
{
    foreach ($calls as $call) {
        assertThrows(RsBackendException::class, $call, $cause);
    }
}

$server = RedisServer::start();
$dsn = $server->dsn();
$writes = array_intersect_key(firstCalls($dsn), array_flip(['lock', 'semaphore', 'atomic', 'add']));

// A full server takes nothing new, and lets what it has go on and end.
$holds = [new RsLock('sole', backend: $dsn), new RsSemaphore('permits', 2, backend: $dsn)];
array_map(fn ($hold) => $hold->acquire(), $holds);
$queue = new RsQueue('mail', backend: $dsn);
$id = $queue->push('letter');
$server->command('CONFIG', 'SET', 'maxmemory', 1);
assertAllFail($writes, 'out of memory');
assertThrows(RsFullException::class, fn () => $queue->push('another'), 'maxmemory');
array_map(fn ($hold) => assertTrue($hold->refresh(1000) && $hold->release()), $holds);
$queue->pop(0)->ack();
assertSame('done', $queue->status($id)['state']);
$server->command('CONFIG', 'SET', 'maxmemory', 0);

// A master that was demoted under an open connection, with the lock free and taken.
$newMaster = RedisServer::start();
$taken = new RsLock('job', detached: true, backend: $dsn);
foreach ([false, true] as $isTaken) {
    assertTrue($taken->tryAcquire() && ($isTaken || $taken->release()));
    $newMaster->process->stop();
    $server->command('REPLICAOF', '127.0.0.1', $newMaster->port);
    assertAllFail(firstCalls($dsn), 'read-only');
    $server->command('REPLICAOF', 'NO', 'ONE');
}
assertTrue($taken->release());

// The lock is granted once the server wakes, long after its caller gave up: that must be undone.
$hasty = $server->dsn(['timeout' => 0.2, 'lease' => 1000]);
eventually(function () use ($hasty): bool {
    try {
        return canAcquire($hasty, 'job');
    } catch (RsBackendException) {
        return false;
    }
});
$grants = $server->calls('set');
$server->process->stop();
$start = now();
assertTrue(assertThrows(RsBackendException::class, fn () => canAcquire($hasty, 'job'), 'silent')->mayHaveRun());
assertBetween(0.2, INF, now() - $start, 'wait');
assertAllFail(firstCalls($hasty), 'silent');
$server->process->resume();
eventually(fn () => $server->calls('set') > $grants, 'the late grant');
eventually(fn () => canAcquire($dsn, 'job'), 'the late grant to be undone');

$server->process->kill();
assertAllFail(firstCalls($dsn), 'Cannot connect');
assertFalse(assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'))->mayHaveRun());
assertAllFail(firstCalls("redis+unix://$server->socket"), 'Cannot connect');
assertAllFail(firstCalls("redis+cluster://{$server->address()}"), 'Cannot connect');
assertAllFail(firstCalls("redis+sentinel://{$server->address()}/main"), 'No Sentinel');
echo "ok\n";
?>
--EXPECT--
ok
