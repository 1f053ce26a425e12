--TEST--
The exceptions are ordinary PHP exceptions under RsException
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

assertSame(RuntimeException::class, get_parent_class(RsException::class));
foreach (['Timeout', 'Deadlock', 'LockLost', 'Full', 'Unsupported', 'Backend'] as $kind) {
    $class = "Rs{$kind}Exception";
    assertSame(RsException::class, get_parent_class($class));
    $made = new $class('message', 7, $previous = new Exception());
    assertSame(['message', 7, $previous], [$made->getMessage(), $made->getCode(), $made->getPrevious()]);
}
assertSame(null, (new RsLockLostException())->result());
assertFalse((new RsBackendException())->mayHaveRun());

$lock = new RsLock('job', backend: shmDsn());
$lost = assertThrows(RsLockLostException::class, fn () => $lock->fence());
assertSame([__FILE__, __LINE__ - 1], [$lost->getFile(), $lost->getLine()]);
assertSame(['fence', null], [$lost->getTrace()[0]['function'], $lost->result()]);

$failed = assertThrows(RsBackendException::class, fn () => canAcquire('shm:///proc/rsipc', 'job'));
assertFalse($failed->mayHaveRun());
echo "ok\n";
?>
--EXPECT--
ok
