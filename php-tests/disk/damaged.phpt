--TEST--
A damaged file, or one of a later format, is a clear error and is left alone
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$overwrite = fn (int $offset, string $bytes) => fn (string $it) => substr_replace($it, $bytes, $offset, strlen($bytes));
$harms = [
    'empty' => [fn () => '', 'damaged'],
    'text' => [fn () => str_repeat('not a database ', 500), 'damaged'],
    'cut short' => [fn (string $it) => substr($it, 0, 8192), 'damaged'],
    'noise' => [fn (string $it) => substr($it, 0, 4096) . random_bytes(strlen($it) - 4096), 'damaged'],
    'later' => [$overwrite(60, pack('N', 2)), 'newer'],
];
foreach ($harms as $harm => [$change, $cause]) {
    $dsn = localDsn();
    $file = queueFileOf($dsn);
    // Enough for a checkpoint, and then the log goes, so that all is read from the file.
    spawn(fn () => (new RsQueue('jobs', backend: $dsn))->pushMany(array_fill(0, 50, str_repeat('p', 100_000))))
        ->result();
    unlink("$file-wal");
    file_put_contents($file, $bytes = $change(file_get_contents($file)));

    $queue = new RsQueue('jobs', backend: $dsn);
    foreach ([fn () => $queue->push(1), fn () => $queue->pop(0), $queue->counts(...), $queue->clear(...)] as $call) {
        assertThrows(RsBackendException::class, $call, $file, $cause === 'newer' ? 'upgrade rsipc' : 'is damaged');
    }
    $listed = rsipc_inspect($dsn)['unreadable'][0];
    assertSame(['jobs', 'queue', $file, $cause], array_values(array_slice($listed, 0, 4)), $harm);
    assertTrue($bytes === file_get_contents($file), "$harm: the file is unchanged");

    assertSame($cause === 'damaged', rsipc_remove_damaged('queue', 'jobs', $dsn), $harm);
    if ($cause === 'damaged') {
        $queue->push('afresh');
        assertSame(['afresh'], drain($queue));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
