--TEST--
Every primitive works on every topology, through SCRIPT FLUSH and closed connections, and leaves no keys
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

[$tls, $tlsOptions] = startTlsRedis();
[$plain, $local] = [RedisServer::start(), RedisServer::start()];
[$sentinels, $cluster] = [startSentinels('sentinel-secret'), startCluster()];
$setUps = [
    "redis://{$plain->address()}/3" . redisOptions() => [$plain],
    "redis+unix://$local->socket" . redisOptions(['db' => 3]) => [$local],
    "rediss://{$tls->address()}" . redisOptions($tlsOptions) => [$tls],
    $sentinels->dsn() => [$sentinels->master],
    $cluster->dsn() => $cluster->nodes,
];
$plain->command('SELECT', 3);
$local->command('SELECT', 3);

foreach ($setUps as $dsn => $masters) {
    useEveryPrimitive($dsn);
    assertSame(count($masters), count(rsipc_inspect($dsn)['servers']));

    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();
    $waiter = spawnWaiter($dsn, 'job');
    awaitWaiters($dsn, 'job', 1);
    // Stopped, so that the connections are closed while idle.
    $waiter->awaitSleep()->stop();
    foreach ($masters as $master) {
        $master->command('SCRIPT', 'FLUSH');
        $master->command('CLIENT', 'KILL', 'TYPE', 'normal');
        $master->command('CLIENT', 'KILL', 'TYPE', 'pubsub');
    }
    $waiter->resume();
    awaitWaiters($dsn, 'job', 1);
    assertTrue($lock->release());
    assertTrue($waiter->expect('held')->send()->result());

    $table = new RsSharedTable('numbers', backend: $dsn);
    $atomic = new RsAtomic('number', PHP_INT_MAX - 1, $dsn);
    assertSame([PHP_INT_MAX, true], [$atomic->add(), $atomic->compareAndSet(PHP_INT_MAX, PHP_INT_MIN + 1)]);
    assertSame([false, PHP_INT_MIN], [$atomic->compareAndSet(PHP_INT_MIN, 0), $atomic->sub()]);
    assertThrows(ArithmeticError::class, $atomic->sub(...));
    foreach ([null, 'field'] as $field) {
        assertSame(2 ** 53 + 1, $table->increment("in $field", 2 ** 53 + 1, field: $field));
        assertSame(PHP_INT_MAX, $table->increment("in $field", PHP_INT_MAX - 2 ** 53 - 1, field: $field));
        assertThrows(ArithmeticError::class, fn () => $table->increment("in $field", field: $field));
    }
    $atomic->destroy();
    $table->destroy();
    $table->set('brief', 1, 0.01);
    spawnHolder($dsn, 'orphan', shared: true)->kill();
    spawnWaiter($dsn, 'orphan')->kill();
}

foreach ([$plain, $local, $tls, $sentinels->master, ...$cluster->nodes] as $master) {
    eventually(fn () => $master->command('DBSIZE') === 0, 'the server to free every key');
}
echo "ok\n";
?>
--EXPECT--
ok
