--TEST--
After a restart, work goes on, and what the server did not save is reported as lost
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

foreach (['no' => false, 'yes' => true] as $appendOnly => $survives) {
    $server = RedisServer::start("appendonly $appendOnly", 'appendfsync always');
    $dsn = $server->dsn(['lease' => PATIENCE]);
    [$table, $queue] = [new RsSharedTable('cache', backend: $dsn), new RsQueue('mail', backend: $dsn)];
    $table->set('key', 'value');
    $queue->push('letter');
    $job = $queue->pop();
    $holder = spawnFencedHolder($dsn, 'job');
    $token = (int) $holder->line();

    $server->restart();

    assertSame($survives ? 'value' : null, $table->get('key'));
    $survives ? $job->ack() : assertThrows(RsLockLostException::class, $job->ack(...));
    assertSame($survives ? 'kept' : 'lost', $holder->send()->result());
    assertBetween($token + 1, PHP_INT_MAX, nextFence($dsn, 'job'));
}

// A wait does not hang on a server that has gone.
spawnHolder($dsn, 'job');
$waiter = spawn(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    assertThrows(RsBackendException::class, $lock->acquire(...), 'Redis');
    return $lock->isHeld();
});
awaitWaiters($dsn, 'job', 1);
$server->process->kill();
assertFalse($waiter->result());
echo "ok\n";
?>
--EXPECT--
ok
