--TEST--
rsipc_inspect() lists a namespace on Redis, and creates nothing
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start('maxmemory 100000000', 'maxmemory-policy volatile-lru');
$dsn = $server->dsn(['lease' => 1000, 'allow_eviction' => 1]);
$about = [
    'address' => $server->address(),
    'version' => $server->info('valkey_version') ?? $server->info('redis_version'),
    'evictionPolicy' => 'volatile-lru',
    'maxMemory' => 100_000_000,
];
assertSame([[], [$about], []], [contentsOf($dsn), rsipc_inspect($dsn)['servers'], $server->keys()]);

$name = "a:{b}%\xff";
$holder = spawnHolder($dsn, $name);
spawnWaiter($dsn, $name);
awaitWaiters($dsn, $name, 1);
// More holders than one script reports.
$holds = array_map(fn () => new RsSemaphore($name, 1000, backend: $dsn), range(1, 300));
array_map(fn (RsSemaphore $hold) => $hold->acquire(permits: 2), $holds);
new RsAtomic($name, PHP_INT_MIN, $dsn);
(new RsSharedTable($name, backend: $dsn))->setMany(['a' => 1, 'b' => 2]);
(new RsQueue($name, backend: $dsn))->push('letter', 1000);

['locks' => [$lock], 'semaphores' => [$semaphore], 'tables' => [$table], 'queues' => [$queue]] = rsipc_inspect($dsn);
assertSame([$name, [$holder->pid]], [$lock['name'], array_column($lock['holders'], 'pid')]);
assertSame([$name, array_fill(0, 300, 2)], [$semaphore['name'], array_column($semaphore['holders'], 'permits')]);
assertSame([['name' => $name, 'value' => PHP_INT_MIN]], rsipc_inspect($dsn)['atomics']);
assertSame([$name, 2, $name, 1], [$table['name'], $table['entries'], $queue['name'], $queue['delayed']]);
assertSame([], contentsOf($server->dsn(['prefix' => 'other:'])));

$server->command('ACL', 'SETUSER', 'default', '-info');
assertSame(null, rsipc_inspect($dsn)['servers'][0]['evictionPolicy']);
array_map(fn (RsSemaphore $hold) => assertTrue($hold->release()), $holds);
echo "ok\n";
?>
--EXPECT--
ok
