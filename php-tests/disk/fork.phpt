--TEST--
Forked children use the queue, and keep none of their parent's locks
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = localDsn();
$queue = new RsQueue('jobs', backend: $dsn);
$queue->push('parent');
$children = [];
for ($child = 0; $child < 4; $child++) {
    if (($children[] = pcntl_fork()) === 0) {
        // The first only ends, with the connection that it inherited.
        for ($i = 0; $i < 50 * $child; $i++) {
            $queue->push("$child:$i");
        }
        exit(0);
    }
    $queue->push('parent');
}
foreach ($children as $pid) {
    assertSame([$pid, 0], [pcntl_waitpid($pid, $status), $status]);
}
assertSame(305, count(drain($queue)));

// A parent that is killed while it writes, with a job in hand and a child that lives on.
$queue->push('held', id: 'held');
$parent = spawn(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $job = $queue->pop(0);
    $pid = pcntl_fork();
    $pid === 0 ? exit(sleep(600)) : say($pid);
    while (true) {
        $queue->forget('unknown');
    }
});
$orphan = (int) $parent->number();
defer(fn () => killProcess($orphan));
$writeLock = sprintf('/OFDLCK +ADVISORY +WRITE .*:%d 120 120$/m', fileinode(queueFileOf($dsn) . '-shm'));
$parent->stopWhen(fn () => preg_match($writeLock, file_get_contents('/proc/locks')) === 1, 'a stop in a write');
assertStatus($queue, 'held', state: 'running');
$parent->kill();
assertSame(['held'], drain($queue));
echo "ok\n";
?>
--EXPECT--
ok
