--TEST--
Holds, waiters, entries and jobs that the replica has outlast a failover
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$sentinels = startSentinels();
$cluster = startCluster();
$options = ['prefix' => '{app}', 'lease' => PATIENCE, 'replicas' => 1];
$clusterDsn = $cluster->dsn($options);
$replica = $cluster->addReplicaOf($master = $cluster->masterOf($cluster->slotOf('app')));
$failovers = [
    $sentinels->dsn($options) => $sentinels->failOver(...),
    $clusterDsn => function () use ($master, $replica) {
        $master->process->kill();
        $replica->command('CLUSTER', 'FAILOVER', 'TAKEOVER');
    },
];

foreach ($failovers as $replicatedDsn => $failOver) {
    $dsn = str_replace('replicas=1', 'replicas=0', $replicatedDsn);
    $table = new RsSharedTable('cache', backend: $dsn);
    $table->set('visits', 1);
    $id = (new RsQueue('mail', backend: $dsn))->push('letter');
    $job = (new RsQueue('mail', backend: $dsn))->pop();
    // Its confirmation covers the writes before it.
    $holder = spawnFencedHolder($replicatedDsn, 'job');
    $token = (int) $holder->line();
    $waiter = spawn(function () use ($dsn) {
        try {
            return nextFence($dsn, 'job');
        } catch (RsBackendException $lostReply) {
            assertTrue($lostReply->mayHaveRun(), $lostReply->getMessage());
            return nextFence($dsn, 'job');
        }
    });
    awaitWaiters($dsn, 'job', 1);
    $before = rsipc_inspect($dsn)['servers'];

    $failOver();

    assertSame(2, $table->increment('visits'));
    assertTrue($before !== rsipc_inspect($dsn)['servers']);
    assertFalse(canAcquire($dsn, 'job'));
    $job->ack('sent');
    assertSame('sent', (new RsQueue('mail', backend: $dsn))->await($id));
    assertSame('kept', $holder->send()->result());
    assertBetween($token + 1, PHP_INT_MAX, $waiter->result());
}

// Work goes on without the Sentinels.
array_map(fn (RedisServer $sentinel) => $sentinel->process->kill(), $sentinels->sentinels);
assertTrue(canAcquire($sentinels->dsn(array_replace($options, ['replicas' => 0])), 'job'));
assertThrows(RsBackendException::class, fn () => canAcquire($sentinels->dsn(), 'job'), 'No Sentinel');
echo "ok\n";
?>
--EXPECT--
ok
