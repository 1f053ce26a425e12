--TEST--
A shared hold that is taken just as the last of the others ends keeps writers out
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

const ENDS = 'rsipc:v1:lock:{rsipc:lock:job}:ends';

$server = RedisServer::start();
$dsn = $server->dsn();

// For a millisecond the last share is over and its keys are still there. This makes that moment last.
foreach ([1, 2] as $end) {
    (new RsLock('job', 1000, detached: true, backend: $dsn))->acquire(shared: true);
}
foreach ($server->command('ZRANGE', ENDS, 0, -1) as $end => $id) {
    $server->command('ZADD', ENDS, $end, $id);
}
$reader = new RsLock('job', backend: $dsn);
$reader->acquire(shared: true);
assertFalse(canAcquire($dsn, 'job'), 'a writer beside the reader');
assertSame(1, count($reader->holders()));
assertTrue($reader->release());
assertSame([], $server->keys());

// The same moment as it comes by itself, for a new hold and for one that is downgraded again.
$passing = fn (float $ttl) => (new RsLock('job', $ttl, detached: true, backend: $dsn))->acquire(shared: true);
for ($round = 0; $round < 100; $round++) {
    array_map($passing, [0.003, 0.001]);
    usleep(random_int(1000, 3000));
    $reader->acquire(shared: true);
    $passing(0.001);
    $reader->downgrade();
    $reader->downgrade();
    assertTrue($reader->release(), "the hold of round $round");
}
echo "ok\n";
?>
--EXPECT--
ok
