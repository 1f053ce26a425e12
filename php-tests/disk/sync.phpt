--TEST--
A push is synced before it returns, and a pop and an answer wait for no disk
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('strace -o /dev/null true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** @return string a w for each run of writes to the log, and an S for each sync of it */
$trace = function (string $dsn, string $work): string {
    $log = tempPath();
    spawn(function () use ($dsn, $work) {
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->push('first', id: 'known');
        traced(fn () => match ($work) {
            'push' => $queue->push('job'),
            'known id' => $queue->push('again', id: 'known'),
            'pushMany' => $queue->pushMany(range(1, 100)),
            'cancel' => $queue->cancel('known'),
            'pop and ack' => $queue->pop(0)->ack(),
        });
    }, under: ['strace', '-y', '-o', $log])->result();
    $inside = strstr(strstr(file_get_contents($log), '/trace-begins'), '/trace-ends', true);
    preg_match_all('/^(pwrite64|fdatasync|fsync)\(\d+<[^>]*jobs\.sqlite-wal>.*= \d+$/m', $inside, $calls);
    $letters = implode(array_map(fn (string $call) => $call === 'pwrite64' ? 'w' : 'S', $calls[1]));
    return preg_replace('/w+/', 'w', $letters);
};
$expected = ['push' => 'wS', 'known id' => 'S', 'pushMany' => 'wS', 'cancel' => 'wS', 'pop and ack' => 'w'];
foreach ($expected as $work => $calls) {
    assertSame($calls, $trace(localDsn(sync: 'full'), $work), $work);
}
assertSame('w', $trace(localDsn(sync: 'normal'), 'push'), 'sync=normal');
assertThrows(ValueError::class, fn () => new RsQueue('jobs', backend: localDsn(sync: 'off')), 'full or normal');
echo "ok\n";
?>
--EXPECT--
ok
