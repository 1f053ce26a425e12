--TEST--
Another boot id ends a segment only when it is on a disk and nobody has it open
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('test "$(stat -f -c %T /var/tmp)" != tmpfs');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

const BOOT_ID_OFFSET = 24;

foreach ([[shmDsn(), [1, 1]], ['shm://' . tempPath('/var/tmp'), [0, 0]]] as [$dsn, $afterReboot]) {
    $user = spawn(function () use ($dsn) {
        (new RsSharedTable('t', 64 << 10, backend: $dsn))->set('k', 1);
        (new RsAtomic('n', backend: $dsn))->set(1);
        say('open');
        hear();
    })->expect('open');
    foreach ([...glob(folderOf($dsn) . '/*.table'), ...glob(folderOf($dsn) . '/*.atomic')] as $path) {
        $file = fopen($path, 'r+');
        fseek($file, BOOT_ID_OFFSET);
        fwrite($file, 'previous');
    }
    $read = function () use ($dsn) {
        return [count(new RsSharedTable('t', 64 << 10, backend: $dsn)), (new RsAtomic('n', backend: $dsn))->get()];
    };

    assertSame([1, 1], spawn($read)->result(), "while $dsn is in use");
    $user->kill();
    assertSame($afterReboot, spawn($read)->result(), "when $dsn is not");
}
echo "ok\n";
?>
--EXPECT--
ok
