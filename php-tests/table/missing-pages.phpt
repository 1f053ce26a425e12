--TEST--
A page that a full tmpfs cannot supply is a retry or an exception, never a crash or a wrong result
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
spawn(function () use ($folder) {
    assertSame(0, (new RsIpc\Tests\Child(['mount', '-t', 'tmpfs', '-o', 'size=10m', 'tmpfs', $folder]))->wait());
    $fillUp = fn () => @file_put_contents("$folder/ballast", str_repeat('x', 10 << 20));
    $dsn = "shm://$folder/shm";
    $table = new RsSharedTable('t', 8 << 20, backend: $dsn);
    $value = str_repeat('v', 400_000);

    // A reader spends most of its time in the value, so that is where it stands when the pages go.
    for ($round = 0; $round < 6; $round++) {
        $table->set('key', $value);
        $reader = spawn(function () use ($dsn) {
            $table = new RsSharedTable('t', 8 << 20, backend: $dsn);
            $value = $table->get('key');
            say('reading');
            while (($seen = $table->get('key')) === $value) {
                continue;
            }
            return $seen;
        })->expect('reading')->stop();
        $table->destroy();
        $fillUp();
        assertSame(null, $reader->resume()->result());
        unlink("$folder/ballast");
    }

    // A table that cannot grow refuses. One whose pages were taken away gives no wrong value.
    $table->set('key', 'old');
    $fillUp();
    assertThrows(RsFullException::class, fn () => $table->set('key', $value), 'file system is full');
    assertSame('old', $table->get('key'));
    unlink("$folder/ballast");
    $table->set('key', $value);
    runCommand(['fallocate', '--punch-hole', '--offset', '256K', '--length', '3M', "$folder/shm/t.table"]);
    $fillUp();
    assertThrows(RsBackendException::class, fn () => $table->get('key'), 'lost a page', 't.table');
    $table->destroy();
    unlink("$folder/ballast");
    $table->set('key', $value);
    assertSame($value, $table->get('key'));
}, under: ['unshare', '--mount'])->result();
echo "ok\n";
?>
--EXPECT--
ok
