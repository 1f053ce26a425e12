--TEST--
Each operation is one round trip, and one thread renews 1,000 holds in batches
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['lease' => 1000]);

$calls = systemCallsOf(function () use ($dsn) {
    [$lock, $atomic] = [new RsLock('job', backend: $dsn), new RsAtomic('visits', backend: $dsn)];
    [$table, $queue] = [new RsSharedTable('cache', backend: $dsn), new RsQueue('mail', backend: $dsn)];
    $work = function () use ($lock, $atomic, $table, $queue) {
        $lock->acquire();
        $lock->release();
        $atomic->add();
        $table->set('key', 1);
        $table->get('key');
        $table->increment('key');
        $table->add('key', 1);
        $table->getMany(range(1, 50));
        $queue->push('letter');
        $queue->pop()->ack();
    };
    $work();
    traced($work);
});
assertSame(11, count(preg_grep('/^send/', $calls)), 'round trips');

// Large values go out in several batches, and all arrive.
$table = new RsSharedTable('large', backend: $dsn);
$values = array_fill(0, 20, str_repeat('x', 1 << 20));
$table->setMany($values);
assertTrue($values === $table->getMany(array_keys($values)));

$dsn = $server->dsn();
$holder = spawn(function () use ($dsn) {
    $locks = array_map(fn (int $number) => new RsLock("job $number", backend: $dsn), range(1, 1000));
    array_map(fn (RsLock $lock) => $lock->acquire(), $locks);
    say('held');
    hear();
    return count(array_filter($locks, fn (RsLock $lock) => $lock->release()));
})->expect('held');
assertSame(2, count(filesIn("/proc/$holder->pid/task")), 'threads');
$server->command('CONFIG', 'RESETSTAT');
usleep(REDIS_LEASE * 1_000_000);
$renewals = $server->calls('evalsha');
assertBetween(1000, INF, $renewals, 'renewals');
assertBetween(1, $renewals / 10, (int) $server->info('total_reads_processed'), 'reads by the server');
assertSame(1000, $holder->send()->result());

// Connections last across requests, and renewal ends with the request.
$dsn = $server->dsn(['lease' => 0.1]);
$fpm = startFpm(['pm.max_children' => 1]);
$request = function () use ($dsn) {
    $GLOBALS['lock'] = new RsLock('job', backend: $dsn);
    return $GLOBALS['lock']->tryAcquire();
};
$connections = (int) $server->info('total_connections_received');
array_map(fn () => assertTrue($fpm->request($request)->result()), range(1, 5));
// The second is the renewal thread's.
assertBetween(1, 2, (int) $server->info('total_connections_received') - $connections, 'connections');
eventually(function () use ($server): bool {
    $before = $server->calls('evalsha');
    usleep(200_000);
    return $server->calls('evalsha') === $before;
}, 'renewals to stop');
echo "ok\n";
?>
--EXPECT--
ok
