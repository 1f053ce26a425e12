--TEST--
On shm, only an acquire creates the namespace
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$lock = new RsLock('job', detached: true, backend: $dsn);
$semaphore = new RsSemaphore('pool', 3, backend: $dsn);
assertSame([false, [], false], [$lock->isLocked(), $lock->holders(), $lock->isHeld()]);
assertSame([false, false, false], [$lock->release(), $lock->refresh(5), $lock->forceRelease()]);
assertThrows(RsLockLostException::class, $lock->fence(...));
assertThrows(RsLockLostException::class, $lock->upgrade(...));
assertSame([3, []], [$semaphore->available(), rsipc_inspect($dsn)['locks']]);
assertFalse(file_exists(folderOf($dsn)));

// Those objects find the table once another process has made it.
$holders = [spawnHolder($dsn, 'job'), spawnPermitHolder($dsn, 'pool', 3)];
assertSame([true, false, 2], [$lock->isLocked(), $lock->tryAcquire(), $semaphore->available()]);
echo "ok\n";
?>
--EXPECT--
ok
