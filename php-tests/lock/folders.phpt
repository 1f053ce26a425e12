--TEST--
A namespace's folder is made when missing, and what is wrong with it is named
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach (['shm', 'flock'] as $scheme) {
    $parent = tempFolder();
    assertTrue(canAcquire("$scheme://$parent/a/b/c", 'job'));
    assertTrue(is_dir("$parent/a/b/c"));

    touch("$parent/file");
    assertThrows(RsBackendException::class, fn () => canAcquire("$scheme://$parent/file", 'job'), "$parent/file");
    assertThrows(RsBackendException::class, fn () => canAcquire("$scheme://$parent/file/a", 'job'), "$parent/file");
    // Not even root can write here.
    assertThrows(RsBackendException::class, fn () => canAcquire("$scheme:///proc/rsipc", 'job'), '/proc/rsipc');
}

foreach (['shm://%s' => 'locks', 'flock://%s' => 'job.lock', 'flock://%s?keep=1' => 'job.lock'] as $form => $file) {
    $folder = tempFolder(0700);
    $target = tempPath();
    symlink($target, "$folder/$file");
    assertThrows(RsBackendException::class, fn () => canAcquire(sprintf($form, $folder), 'job'), $file);
    assertFalse(file_exists($target), 'the symlink was followed');
}
echo "ok\n";
?>
--EXPECT--
ok
