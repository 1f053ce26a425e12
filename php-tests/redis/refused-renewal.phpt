--TEST--
A renewal that the server refuses does not keep the others from running
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', tempPath());
$server = RedisServer::start();
$dsn = $server->dsn();
$queue = new RsQueue('damaged', backend: $dsn);
$queue->push('work');
$job = $queue->pop(0);
$server->command('SET', 'rsipc:v1:queue:{damaged}:jobs', 'not a hash');
eventually(fn () => $server->info('errorstat_WRONGTYPE') !== null, 'the renewal to fail');

// The lock's renewal shares a batch with the job's, and needs a second round to load its script.
$lock = new RsLock('job', backend: $dsn);
$lock->acquire();
$lastLeft = PHP_INT_MAX;
eventually(function () use ($server, &$lastLeft): bool {
    [$before, $lastLeft] = [$lastLeft, $server->command('PTTL', 'rsipc:lock:job')];
    return $lastLeft > $before || $lastLeft < 0;
}, 'the lease to be renewed or lost');
assertTrue($lock->release());
$server->command('FLUSHALL');
echo "ok\n";
?>
--EXPECT--
ok
