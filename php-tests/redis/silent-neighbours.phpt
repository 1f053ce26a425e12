--TEST--
Servers that fall silent do not cost a process its leases on one that answers
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

[$silent, $healthy] = [RedisServer::start(), RedisServer::start()];
$dsns = array_map(fn (int $tenant) => $silent->dsn(['prefix' => "$tenant:"]), range(1, 3));
$dsns[] = $healthy->dsn();
$holder = spawn(function () use ($dsns) {
    $locks = array_map(fn (string $dsn) => new RsLock('job', backend: $dsn), $dsns);
    array_map(fn (RsLock $lock) => $lock->acquire(), $locks);
    say('held');
    hear();
})->expect('held');

$silent->process->stop();
$rival = new RsLock('job', backend: $healthy->dsn());
assertFalse($rival->tryAcquire(1.5 * REDIS_LEASE), 'taking the lock from its live holder');
$holder->kill();
echo "ok\n";
?>
--EXPECT--
ok
