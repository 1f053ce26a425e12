--TEST--
With a matching lock_prefix, we and users of SET NX exclude each other
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['lock_prefix' => 'app:']);
$foreignTake = fn (): bool => $server->command('SET', 'app:job', 'token', 'NX', 'EX', 1000) === 'OK';
$lock = new RsLock('job', owner: 'ours', backend: $dsn);

foreach ([false, true] as $shared) {
    $lock->acquire(shared: $shared);
    assertFalse($foreignTake());
    assertSame(!$shared, $server->command('GET', 'app:job') === 'ours');
    assertTrue($lock->release() && $foreignTake());
    assertSame([false, true], [$lock->tryAcquire(0.01, $shared), $lock->isLocked()]);
    [$holder] = $lock->holders();
    assertSame(['token', null, null, false, true, null], array_slice(array_values($holder), 0, 6));
    assertBetween(900, 1000, $holder['ttl']);

    // They announce no release.
    $waiter = spawnWaiter($dsn, 'job', $shared);
    awaitWaiters($dsn, 'job', 1);
    $server->command('DEL', 'app:job');
    assertTrue($waiter->expect('held')->send()->result());

    // Their forced release ends our hold, and we leave their next one alone.
    $lock->acquire(shared: $shared);
    $server->command('DEL', 'app:job');
    assertTrue($foreignTake());
    assertSame([false, false, false], [$lock->isHeld(), $lock->refresh(), $lock->release()]);

    // Their token serves as the owner of a detached hold.
    $restored = new RsLock('job', detached: true, owner: 'token', backend: $dsn);
    assertTrue($restored->isHeld() && $restored->refresh(5000));
    assertBetween(4900, 5000, $server->command('TTL', 'app:job'));
    assertTrue($restored->release());
    assertSame([], $server->keys());
}

$server->command('RPUSH', 'app:list', 'precious');
assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'list'), 'lock_prefix');
assertFalse((new RsLock('list', backend: $dsn))->forceRelease());
assertSame(['precious'], $server->command('LRANGE', 'app:list', 0, -1));
$bare = $server->dsn(['lock_prefix' => '']);
assertThrows(ValueError::class, fn () => new RsLock('rsipc:v1:x', backend: $bare), 'name');

// On a Cluster the key is the same, whichever slot its braces give it.
$cluster = startCluster();
foreach (['job', '{a}b', 'a}', '{}'] as $name) {
    $lock = new RsLock($name, backend: $cluster->dsn(['lock_prefix' => 'app:']));
    $master = $cluster->masterOf($cluster->slotOf("app:$name"));
    $lock->acquire();
    assertSame(null, $master->command('SET', "app:$name", 'token', 'NX', 'EX', 1000));
    assertTrue($lock->release());
    assertSame('OK', $master->command('SET', "app:$name", 'token', 'NX', 'EX', 1000));
    assertFalse($lock->tryAcquire());
}
echo "ok\n";
?>
--EXPECT--
ok
