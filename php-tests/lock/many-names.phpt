--TEST--
100,000 names, one after another, leave no pile of files, slots or memory
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// On tmpfs, since creating and deleting this many files on a disk takes long.
foreach ([shmDsn(), 'flock://' . tempPath('/dev/shm')] as $dsn) {
    $use = function (int $from, int $to) use ($dsn) {
        for ($i = $from; $i < $to; $i++) {
            $lock = new RsLock("order:$i", backend: $dsn);
            $lock->acquire(shared: $i % 8 === 0);
        }
    };
    $folder = folderOf($dsn);
    $files = function () use ($folder) {
        clearstatcache();
        return array_map(fn (string $file) => [$file, filesize("$folder/$file")], filesIn($folder));
    };

    $kept = new RsLock('kept', backend: $dsn);
    $kept->acquire();
    $idle = new RsLock('idle', backend: $dsn);
    assertTrue($idle->tryAcquire() && $idle->release());

    $use(0, 20_000);
    [$filesBefore, $descriptors, $memory] = [$files(), openDescriptors(), privateMemory()];
    $use(20_000, 100_000);
    assertSame($filesBefore, $files());
    assertBetween(1, 3, count($filesBefore), 'files');
    assertSame($descriptors, openDescriptors());
    assertBetween(-INF, 512 * 1024, privateMemory() - $memory, 'growth in bytes');

    // The held name kept its slot, and the object whose slot was recycled finds its name again.
    assertFalse(canAcquire($dsn, 'kept'));
    spawnHolder($dsn, 'idle');
    assertFalse($idle->tryAcquire());
    $names = array_column(rsipc_inspect($dsn)['locks'], 'name');
    sort($names);
    assertSame(['idle', 'kept'], $names);
}
echo "ok\n";
?>
--EXPECT--
ok
