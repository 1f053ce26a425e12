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
            try {
                while (($seen = $table->get('key')) === $value) {
                    continue;
                }
                return $seen;
            } catch (RsBackendException $refusal) {
                return $refusal->getMessage();
            }
        })->expect('reading')->stop();
        $table->destroy();
        $fillUp();
        // It finds the key gone, or has no room to make the table anew.
        $seen = $reader->resume()->result();
        assertTrue($seen === null || str_contains($seen, 'No space left'), substr("$seen", 0, 200));
        unlink("$folder/ballast");
    }

    // A writer that meets a hole commits nothing, and does not keep the latch.
    $table->set('key', 'old');
    runCommand(['fallocate', '--punch-hole', '--offset', '128K', '--length', '7M', "$folder/shm/t.table"]);
    $fillUp();
    assertThrows(RsBackendException::class, fn () => $table->set('key', $value), 'lost a page', 't.table');
    unlink("$folder/ballast");
    assertSame(['old', true], spawn(function () use ($dsn) {
        $table = new RsSharedTable('t', 8 << 20, backend: $dsn);
        return [$table->get('key'), $table->add('other', 1)];
    })->result());
    $table->set('key', $value);
    assertSame([$value, 1], [$table->get('key'), $table->get('other')]);
}, under: ['unshare', '--mount'])->result();
echo "ok\n";
?>
--EXPECT--
ok
