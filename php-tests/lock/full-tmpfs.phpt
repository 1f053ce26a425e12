--TEST--
A full tmpfs is an exception that names the cause, not a SIGBUS
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to mount a small tmpfs');
skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$folder = tempFolder();
$child = spawn(function () use ($folder) {
    // In a mount namespace of its own, so the mount ends with this process.
    exec('mount -t tmpfs -o size=10m,nr_inodes=16 tmpfs ' . escapeshellarg($folder), $output, $status);
    assertSame(0, $status, 'mount');
    $fillUp = fn () => @file_put_contents("$folder/ballast", str_repeat('x', 10 << 20));

    $dsn = "shm://$folder/shm";
    $fillUp();
    assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'), 'No space left', $folder);
    assertSame([], filesIn("$folder/shm"), 'what the failure left');
    unlink("$folder/ballast");
    assertTrue(canAcquire($dsn, 'job'));

    // The table cannot grow now. Names still come and go, and a pile of detached holds leaves room.
    $fillUp();
    for ($i = 0; $i < 5000; $i++) {
        assertTrue(canAcquire($dsn, "order:$i"));
    }
    $detach = fn (int $i) => (new RsLock("job:$i", detached: true, backend: $dsn))->acquire();
    assertThrows(RsFullException::class, fn () => array_map($detach, range(1, 5000)), 'file system is full');
    $held = array_map(fn (int $i) => new RsLock("order:$i", backend: $dsn), range(1, 40));
    array_map(fn (RsLock $lock) => assertTrue($lock->tryAcquire()), $held);
    unlink("$folder/ballast");
    array_map($detach, range(5001, 10_000));
    assertFalse(canAcquire($dsn, 'job:1'));

    $dsn = "flock://$folder/flock";
    assertTrue(canAcquire($dsn, 'job'));
    for ($i = 0; @touch("$folder/$i"); $i++) {
        continue;
    }
    assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'), 'No space left');
}, under: ['unshare', '--mount']);
$child->result();
echo "ok\n";
?>
--EXPECT--
ok
