--TEST--
A call follows the address in MOVED, and outwaits NOREPLICAS
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$cluster = startCluster();
$dsn = $cluster->dsn(['prefix' => '{app}']);
$visits = new RsAtomic('visits', backend: $dsn);
$cluster->migrate($cluster->slotOf('app'));
// Now the reply is all that tells where the slot went.
array_map(fn (RedisServer $node) => $node->command('ACL', 'SETUSER', 'default', '-cluster'), $cluster->nodes);
assertSame([1, 2, true], [$visits->add(), $visits->add(), canAcquire($dsn, 'job')]);

$server = RedisServer::start('min-replicas-to-write 1');
$calls = firstCalls($server->dsn(['timeout' => 0.5]));
foreach (array_intersect_key($calls, array_flip(['lock', 'semaphore', 'atomic', 'add'])) as $call) {
    assertFalse(assertThrows(RsBackendException::class, $call, 'NOREPLICAS')->mayHaveRun());
}
$server->command('CONFIG', 'RESETSTAT');
$dsn = $server->dsn();
$writer = spawn(function () use ($dsn) {
    $queue = new RsQueue('mail', backend: $dsn);
    $queue->push('letter');
    return $queue->counts()['ready'];
});
eventually(fn () => $server->info('errorstat_NOREPLICAS') !== null, 'a refusal');
$server->command('CONFIG', 'SET', 'min-replicas-to-write', 0);
assertSame(1, $writer->result());
echo "ok\n";
?>
--EXPECT--
ok
