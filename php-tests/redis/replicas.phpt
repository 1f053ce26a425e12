--TEST--
With replicas=N an acquire or a push counts only once N replicas have it
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$master = RedisServer::start();
$replica = startReplicaOf($master);

$lock = new RsLock('job', backend: $master->dsn(['replicas' => 1]));
$lock->acquire();
assertSame($lock->owner(), $replica->command('GET', 'rsipc:lock:job'));
assertTrue($lock->release());

$replica->process->stop();
$dsn = $master->dsn(['replicas' => 1, 'timeout' => 2]);
$lock = new RsLock('job', detached: true, backend: $dsn);
assertThrows(RsBackendException::class, $lock->tryAcquire(...), 'Only 0 of the 1');
assertSame([false, []], [$lock->isHeld(), $master->keys()]);

$queue = new RsQueue('mail', backend: $dsn);
assertTrue(assertThrows(RsBackendException::class, fn () => $queue->push('letter', id: 'a'))->mayHaveRun());

// A retry finds its work done. On a connection that has written nothing, it must still wait for the replica.
$hangUp = fn () => $master->command('CLIENT', 'KILL', 'TYPE', 'normal');
$hangUp();
assertThrows(RsBackendException::class, fn () => $queue->push('letter', id: 'a'), 'Only 0 of the 1');
$reader = new RsLock('job', detached: true, backend: $master->dsn(['replicas' => 0]));
$reader->acquire(shared: true);
$lock = new RsLock('job', detached: true, owner: $reader->owner(), backend: $dsn);
assertThrows(RsBackendException::class, $lock->upgrade(...), 'Only 0 of the 1');
$hangUp();
assertThrows(RsBackendException::class, $lock->upgrade(...), 'Only 0 of the 1');

$replica->process->resume();
$queue = new RsQueue('mail', backend: $master->dsn(['replicas' => 1]));
$queue->push('letter', id: 'a');
assertSame(1, $replica->command('ZCARD', 'rsipc:v1:queue:{mail}:waiting'));
echo "ok\n";
?>
--EXPECT--
ok
