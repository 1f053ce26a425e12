--TEST--
A full table sweeps an expired entry from a leaf whose rebuilding has stopped half-way
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** As if a process that lives had locked each chunk of leaves, and frozen them: docs/formats/storage.md. */
function freezeLeaves(string $path, int $process): void
{
    $file = fopen($path, 'r+');
    $read = fn (int $offset, int $length) => stream_get_contents($file, $length, $offset);
    $write = fn (int $offset, string $bytes) => fseek($file, $offset) === 0 && fwrite($file, $bytes);
    for ($chunk = 1; $chunk < unpack('L', $read(84, 4))[1]; $chunk++) {
        $descriptor = 16384 + 64 * $chunk;
        $state = unpack('L', $read($descriptor + 4, 4))[1];
        if ($state >> 8 !== 1) {
            continue;
        }
        $write($descriptor, pack('L', $process));
        for ($at = $chunk << 16, $end = $at + 4096 * ($state & 255); $at < $end; $at += $size) {
            $size = 32 * (unpack('Q', $read($at, 8))[1] >> 2 & 0xfff);
            $write($at + 16, $read($at + 16, $size - 16) ^ str_repeat(pack('Q', 1), $size / 8));
        }
    }
}

$dsn = shmDsn();
$table = new RsSharedTable('t', 256 << 10, backend: $dsn);
assertThrows(RsFullException::class, function () use ($table) {
    for ($i = 0; true; $i++) {
        $table->set("k$i", 1);
    }
});
$count = count($table);
$table->set('k0', 1, 0.001);
eventually(fn () => !$table->has('k0'));

// This process was the first to open the file.
freezeLeaves(substr($dsn, strlen('shm://')) . '/t.table', 1);
assertSame($count - 1, $table->stats()['entries']);
assertSame(2, $table->increment('k1'));
assertSame($count - 1, iterator_count($table));
echo "ok\n";
?>
--EXPECT--
ok
