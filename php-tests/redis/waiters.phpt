--TEST--
A release calls one of 500 waiters, they come in order, and dead or stopped ones hold nobody up
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['lease' => PATIENCE]);
$lock = new RsLock('job', backend: $dsn);

$lock->acquire();
[$killed, $stopped, $third, $fourth] = array_map(function (int $count) use ($dsn) {
    $waiter = spawnWaiter($dsn, 'job');
    awaitWaiters($dsn, 'job', $count);
    return $waiter;
}, range(1, 4));
$killed->kill();
$stopped->stop();
$lock->release();
$third->expect('held');
// The stopped one was passed over, and gets its place back.
$stopped->resume();
awaitWaiters($dsn, 'job', 2);
array_map(fn ($waiter) => assertTrue($waiter->result()), [
    $third->send(),
    $stopped->expect('held')->send(),
    $fourth->expect('held')->send(),
]);

$lock->acquire();
$crowd = spawnCrowdOfWaiters($dsn, 'job', 500);
$calls = $server->calls('publish');
$lock->release();
$crowd->expect('held');
assertSame(1, $server->calls('publish') - $calls, 'waiters called');
awaitWaiters($dsn, 'job', 499);

// More dead waiters than one script works on do not make a free lock look busy.
$crowd->send();
eventually(fn () => $server->command('PUBSUB', 'CHANNELS') === []);
assertTrue($lock->forceRelease() && canAcquire($dsn, 'job'));
echo "ok\n";
?>
--EXPECT--
ok
