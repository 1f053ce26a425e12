--TEST--
flock:// with keep=1 and plain flock() exclude each other; what it cannot do is unsupported
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$folder = tempFolder();
$dsn = "flock://$folder?keep=1";
$plain = fopen("$folder/cron-job_1.lock", 'ce');
$lock = new RsLock('cron-job_1', backend: $dsn);

flock($plain, LOCK_EX);
assertSame([true, false, false], [$lock->isLocked(), $lock->tryAcquire(), $lock->tryAcquire(shared: true)]);
$waiter = spawnWaiter($dsn, 'cron-job_1');
flock($plain, LOCK_UN);
$waiter->expect('held');
assertFalse(flock($plain, LOCK_SH | LOCK_NB));
assertTrue($waiter->send()->result());

$lock->acquire(shared: true);
assertSame([false, true], [flock($plain, LOCK_EX | LOCK_NB), flock($plain, LOCK_SH | LOCK_NB)]);
$lock->release();
fclose($plain);

file_put_contents("$folder/cron-job_1.lock", 'theirs');
assertTrue(canAcquire($dsn, 'cron-job_1'));
assertSame('theirs', file_get_contents("$folder/cron-job_1.lock"));

$dsn = flockDsn();
$lock = new RsLock('job', backend: $dsn);
$lock->acquire();
$reader = new RsLock('doc', backend: $dsn);
$reader->acquire(shared: true);
$unsupported = [
    fn () => (new RsLock('other', 10, backend: $dsn))->synchronized('get_class'),
    fn () => (new RsLock('other', detached: true, backend: $dsn))->acquire(),
    fn () => $lock->refresh(10),
    $lock->fence(...),
    $lock->forceRelease(...),
    $lock->downgrade(...),
    $reader->upgrade(...),
];
foreach ($unsupported as $call) {
    assertThrows(RsUnsupportedException::class, $call, 'flock', 'shm');
}
assertSame([null, true], [$lock->wasAbandoned(), $lock->refresh()]);
assertSame([true, true], [$lock->release(), $reader->release()]);
assertSame([], filesIn(folderOf($dsn)));
echo "ok\n";
?>
--EXPECT--
ok
