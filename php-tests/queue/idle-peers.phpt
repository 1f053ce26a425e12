--TEST--
An idle worker sleeps long only while many others could take over for it
--SKIPIF--
<?php

if (version_compare(php_uname('r'), '5.16', '<')) {
    echo 'skip needs futex_waitv';
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** Changes when the process is woken. */
function sleepOf(int $pid): string
{
    preg_match('/^State:\s+(\w).*^voluntary\D+(\d+)/ms', file_get_contents("/proc/$pid/status"), $match);
    return $match[1] === 'S' ? $match[2] : uniqid('awake');
}

$cases = [[shmDsn(), ['jobs'], SIGKILL], [localDsn(), ['absent', 'jobs'], SIGKILL], [shmDsn(), ['a', 'b'], SIGTERM]];
foreach ($cases as [$dsn, $names, $signal]) {
    (new RsQueue('jobs', backend: $dsn))->push('later', 3600);
    $parent = spawn(function () use ($dsn, $names) {
        $queues = array_map(fn ($name) => new RsQueue($name, backend: $dsn), $names);
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => $queues[0]->stop());
        for ($i = 0; $i < 50; $i++) {
            if (pcntl_fork() === 0) {
                say(getmypid());
                RsQueue::consumeAny($queues, fn () => null, idleTimeout: PATIENCE);
                posix_kill(getmypid(), SIGKILL);
            }
        }
        while (pcntl_wait($status) > 0) {
        }
    });
    $pids = array_map(fn () => (int) $parent->number(), range(1, 50));
    $pids = array_combine($pids, $pids);

    // Workers of other queues do not count, though they sleep on the same event.
    if ($names !== ['jobs']) {
        $calls = systemCallsOf(function () use ($dsn) {
            $queues = [new RsQueue('c', backend: $dsn), new RsQueue('d', backend: $dsn)];
            RsQueue::popAny($queues, 0.01);
            traced(fn () => RsQueue::popAny($queues, 0.5));
        });
        assertSame([], preg_grep('/FUTEX_REQUEUE.* = [1-9]/', $calls), 'counts of peers');
    }

    // When nearly all go at once, the rest do not sleep on.
    $survivors = eventually(function () use ($pids) {
        $before = array_map(sleepOf(...), $pids);
        usleep(300_000);
        $asleep = array_intersect_assoc($before, array_map(sleepOf(...), $pids));
        return count($asleep) >= 20 ? array_slice($asleep, 0, 4, true) : null;
    }, 'long sleeps');
    $others = array_diff_key($pids, $survivors);
    array_map(fn ($pid) => posix_kill($pid, $signal), $others);
    array_map(fn ($pid) => eventually(fn () => processState($pid) === null), $others);
    usleep(10_000);
    assertSame([], array_intersect_assoc($survivors, array_map(sleepOf(...), array_diff_key($pids, $others))));

    array_map(killProcess(...), array_keys($survivors));
    $parent->wait();
}
echo "ok\n";
?>
--EXPECT--
ok
