--TEST--
When the segment is deleted, holders are told, waiters move on, and the log says why
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach (['file', 'folder'] as $what) {
    $dsn = shmDsn();
    $log = tempPath();
    ini_set('error_log', $log);
    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();
    $token = $lock->fence();
    $waiter = spawn(function () use ($dsn) {
        ini_set('error_log', '/dev/null');
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        say($lock->fence());
        hear();
        return $lock->release();
    });
    awaitWaiters($dsn, 'job', 1);

    remove(folderOf($dsn) . ($what === 'file' ? '/locks' : ''));
    assertTrue($waiter->number() > $token);
    // The time itself is the promise.
    usleep(1_000_000);
    assertSame([false, true, false], [$lock->isHeld(), $lock->isLocked(), $lock->release()]);
    assertContains('RemoveIPC', file_get_contents($log));
    assertTrue($waiter->send()->result());

    // A token is never drawn in a deleted segment, where it could pass that of the next holder.
    $lock->acquire();
    remove(folderOf($dsn));
    assertThrows(RsLockLostException::class, $lock->fence(...));
}
echo "ok\n";
?>
--EXPECT--
ok
