--TEST--
A full disk refuses a push, keeps everything, and can be drained
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$disk = tempFolder();
spawnInContainer(function () use ($disk) {
    runCommand(['mount', '-t', 'tmpfs', '-o', 'size=6m', 'tmpfs', $disk]);
    // Another program takes each byte that becomes free.
    $fillUp = fn () => @file_put_contents("$disk/ballast", str_repeat('x', 1 << 16), FILE_APPEND);
    $dsn = "local://?dir=$disk/queues";
    $queue = new RsQueue('jobs', backend: $dsn);
    $payload = str_repeat('p', 3000);
    $queue->push($payload, id: 'known');
    $pushed = 1 + fillQueue($queue, $payload);
    while ($fillUp()) {
        continue;
    }
    $pushed += fillQueue($queue, $payload);
    assertBetween(300, 2000, $pushed, 'jobs in 6 MB');
    assertThrows(RsFullException::class, fn () => $queue->push($payload), 'disk', "$disk/queues");
    assertThrows(RsFullException::class, fn () => $queue->pushMany([1, 2, $payload]));
    assertThrows(RsFullException::class, fn () => (new RsQueue('other', backend: $dsn))->push(1));
    assertFalse($queue->add('known', $payload), 'a known id');
    assertCounts($queue, ready: $pushed);

    $queue->pop(0)->ack(str_repeat('r', 1 << 20));
    assertStatus($queue, 'known', state: 'done', result: null);
    $queue->pop(0)->fail(str_repeat('e', 60_000));
    $drained = spawn(function () use ($dsn, $disk, $payload) {
        $queue = new RsQueue('jobs', backend: $dsn);
        for ($drained = 0; $job = $queue->pop(0); $drained++) {
            assertSame($payload, $job->payload());
            $job->ack($drained);
            @file_put_contents("$disk/ballast", str_repeat('x', 1 << 16), FILE_APPEND);
        }
        return $drained;
    })->result();
    assertSame($pushed - 2, $drained);
    assertCounts($queue, failed: 1);
    unlink("$disk/ballast");
    $queue->push('again');
    assertSame(['again'], drain($queue));
})->result();
echo "ok\n";
?>
--EXPECT--
ok
