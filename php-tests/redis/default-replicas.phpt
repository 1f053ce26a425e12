--TEST--
By default an acquire or a push waits for a replica while the master has one online
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

[$plain, $group, $cluster] = [RedisServer::start(), startSentinels(), startCluster()];
$options = ['prefix' => '{app}', 'timeout' => 1];
$patient = fn (string $dsn) => str_replace('timeout=1&', 'timeout=' . PATIENCE . '&', $dsn);
$clusterDsn = $cluster->dsn($options);
$node = $cluster->masterOf($cluster->slotOf('app'));
// This process meets the masters before they have replicas.
assertTrue(canAcquire($patient($plain->dsn($options)), 'job') && canAcquire($patient($clusterDsn), 'job'));
$setUps = [
    $plain->dsn($options) => [$plain, startReplicaOf($plain)],
    $group->dsn($options) => [$group->master, $group->replica],
    $clusterDsn => [$node, $cluster->addReplicaOf($node)],
];

foreach ($setUps as $dsn => [$master, $replica]) {
    eventually(fn () => canAcquire($patient($dsn), 'job') && $master->calls('wait') > 0, 'a WAIT');
    $replica->process->stop();
    $lock = new RsLock('job', detached: true, backend: $dsn);
    assertThrows(RsBackendException::class, $lock->tryAcquire(...), 'No replica', 'replicas=0');
    assertFalse($lock->isHeld());
    $queue = new RsQueue('mail', backend: $dsn);
    assertTrue(assertThrows(RsBackendException::class, fn () => $queue->push('letter'), 'No replica')->mayHaveRun());
    assertTrue(canAcquire("{$patient($dsn)}&replicas=0", 'job'));

    // The replica goes in the middle of a wait.
    $waiter = spawnWaiter($patient($dsn), 'job');
    eventually(fn () => $master->command('EXISTS', '{app}lock:job') === 1);
    $replica->process->kill();
    assertTrue($waiter->expect('held')->send()->result());
    assertTrue(canAcquire($patient($dsn), 'job'));
}

$node->command('ACL', 'SETUSER', 'default', '-info');
$dsn = $cluster->dsn(['prefix' => '{app}']);
assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'), 'INFO', 'replicas=');
assertTrue(canAcquire("$dsn&replicas=0", 'job'));
echo "ok\n";
?>
--EXPECT--
ok
