--TEST--
Many idle workers wake seldom, and still get signals, jobs, and a killed worker's job
--SKIPIF--
<?php

if (version_compare(php_uname('r'), '5.16', '<')) {
    echo 'skip needs futex_waitv';
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach ([[shmDsn(), ['jobs']], [localDsn(), ['absent', 'jobs']]] as [$dsn, $names]) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $queue->push('job');
    $busy = spawnWorker($dsn);
    $parent = spawn(function () use ($dsn, $names) {
        $queues = array_map(fn ($name) => new RsQueue($name, backend: $dsn), $names);
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => $queues[0]->stop());
        for ($i = 0; $i < 40; $i++) {
            if (pcntl_fork() === 0) {
                say(getmypid());
                RsQueue::consumeAny($queues, fn () => null, idleTimeout: PATIENCE);
                say('stopped');
                posix_kill(getmypid(), SIGKILL);
            }
        }
        while (pcntl_wait($status) > 0) {
        }
    });
    $pids = array_map(fn () => (int) $parent->number(), range(1, 40));
    $sleepsOf = fn (int $pid) => preg_match('/^voluntary\D+(\d+)/m', file_get_contents("/proc/$pid/status"), $it)
        ? (int) $it[1]
        : fail('no count of context switches');
    $sleeps = fn () => array_sum(array_map($sleepsOf, $pids));

    eventually(function () use ($sleeps) {
        [$before, $start] = [$sleeps(), now()];
        usleep(300_000);
        return ($sleeps() - $before) / (now() - $start) < 200;
    }, 'half the wake-ups that sleeps of 100 ms would take');

    $busy->kill();
    eventually(fn () => $queue->stats()['done'] === 1);

    // Whichever of them was watching, the one that is left takes over.
    $busy = spawn(function () use ($dsn) {
        hear();
        $job = (new RsQueue('jobs', backend: $dsn))->pop(PATIENCE);
        say('working');
        hear();
    });
    $last = array_pop($pids);
    foreach ([...$pids, $last] as $i => $pid) {
        posix_kill($pid, $pid === $last ? SIGSTOP : ($i % 2 === 0 ? SIGTERM : SIGKILL));
    }
    array_map(fn () => $parent->expect('stopped'), range(1, 20));
    eventually(fn () => processState($last) === 'T');
    array_map(fn ($pid) => eventually(fn () => processState($pid) === null), $pids);
    $queue->push('job');
    $busy->send()->expect('working');
    posix_kill($last, SIGCONT);
    $busy->kill();
    eventually(fn () => $queue->stats()['done'] === 2);
    posix_kill($last, SIGTERM);
    $parent->expect('stopped')->wait();
}
echo "ok\n";
?>
--EXPECT--
ok
