--TEST--
A waiter on flock is not held up by a process that still locks the deleted file
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = flockDsn();
assertTrue(canAcquire($dsn, 'job'));
$stale = fopen(folderOf($dsn) . '/job.lock', 'ce');
assertTrue(flock($stale, LOCK_EX));
$waiter = spawnWaiter($dsn, 'job');

// As a holder leaves things when it is stopped between deleting its file and unlocking it.
assertTrue(unlink(folderOf($dsn) . '/job.lock'));

assertTrue($waiter->expect('held')->send()->result());
echo "ok\n";
?>
--EXPECT--
ok
