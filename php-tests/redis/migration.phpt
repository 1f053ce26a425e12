--TEST--
A slot that moves in the middle of work loses nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$cluster = startCluster();
$dsn = $cluster->dsn(['prefix' => '{app}', 'lease' => PATIENCE]);
$hasty = $cluster->dsn(['prefix' => '{app}', 'timeout' => 0.5]);
$table = new RsSharedTable('cache', backend: $dsn);
$table->setMany(['a' => 1, 'b' => 2]);
$holder = spawnHolder($dsn, 'job');
$waiter = spawnWaiter($dsn, 'job');
awaitWaiters($dsn, 'job', 1);
$worker = spawn(function () use ($dsn) {
    [$lock, $queue] = [new RsLock('count', backend: $dsn), new RsQueue('mail', backend: $dsn)];
    [$table, $stop] = [new RsSharedTable('sums', backend: $dsn), new RsAtomic('stop', backend: $dsn)];
    for ($rounds = 0; $stop->get() === 0; $rounds++) {
        $lock->synchronized(fn () => $table->increment('sum'));
        $queue->push($rounds);
        $job = $queue->pop(0);
        assertSame([$rounds, 1], [$job->payload(), $job->attempts()]);
        $job->ack();
    }
    return $rounds;
});
$sums = new RsSharedTable('sums', backend: $dsn);
eventually(fn () => $sums->has('sum'));

$steps = 0;
$cluster->migrate($cluster->slotOf('app'), function () use ($table, $hasty, &$steps) {
    assertSame(++$steps, $table->increment('steps'));
    assertSame(['a' => 1, 'b' => 2], $table->getMany(['a', 'b', 'absent']));
    assertSame(3, count($table));
    if ($steps === 2) {
        // Redis runs no script on several keys until all have moved.
        assertThrows(RsBackendException::class, fn () => canAcquire($hasty, 'job'));
    }
});

assertFalse(canAcquire($dsn, 'job'));
assertTrue($holder->send()->result());
assertTrue($waiter->expect('held')->send()->result());
(new RsAtomic('stop', backend: $dsn))->set(1);
assertSame($worker->result(), $sums->get('sum'));
echo "ok\n";
?>
--EXPECT--
ok
