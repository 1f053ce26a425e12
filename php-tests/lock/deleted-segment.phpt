--TEST--
When the segment is deleted, holders are told, waiters follow their release, and the log says why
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
    // The time itself is the promise.
    usleep(1_000_000);
    assertSame([false, true], [$lock->isHeld(), $lock->isLocked()]);
    assertSame([], rsipc_inspect($dsn)['locks'], 'who holds in the new file');
    assertFalse($lock->release());
    assertTrue($waiter->number() > $token);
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
