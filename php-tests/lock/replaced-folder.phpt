--TEST--
When another user removes the folder and makes it again, its users notice, and a lock keeps one holder
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', '/dev/null');
foreach (['shm' => 3, 'flock' => 1] as $scheme => $files) {
    $dsn = "$scheme://" . tempPath('/dev/shm');
    $log = tempFolder(0777) . '/log';
    $user = spawn(function () use ($scheme, $dsn) {
        becomeUser('www-data');
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        $calls = [$lock->isHeld(...)];
        if ($scheme === 'shm') {
            $table = new RsSharedTable('t', 1 << 20, backend: $dsn);
            $atomic = new RsAtomic('n', 1, $dsn);
            $table->set('key', 1);
            array_push($calls, fn () => $table->has('key'), fn () => $atomic->get() === 1);
        }
        say('held');
        hear();
        foreach ($calls as $seesOldFile) {
            eventually(function () use ($seesOldFile) {
                try {
                    return !$seesOldFile();
                } catch (RsBackendException $refusal) {
                    return str_contains($refusal->getMessage(), 'belongs to root');
                }
            }, 'the deletion to be noticed', 10);
        }
    }, ['error_log' => $log])->expect('held');

    remove(folderOf($dsn));
    assertFalse(canAcquire($dsn, 'job'), "root's lock on $scheme");
    $user->send()->result();
    assertSame($files, substr_count(file_get_contents($log), 'was deleted while in use'));
}
echo "ok\n";
?>
--EXPECT--
ok
