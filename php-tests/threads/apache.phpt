--TEST--
Threads of one server exclude each other, end only their own holds, and share what they can
--SKIPIF--
<?php

if (!PHP_ZTS || !is_file(dirname(PHP_BINARY, 2) . '/libphp.so')) {
    exit('skip needs the PHP of `scripts/test zts`');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

require __DIR__ . '/Apache.php';

$apache = new RsIpc\Tests\Apache(threads: 72);
$holder = function (string $dsn, string $name) use ($apache) {
    return $apache->request(function () use ($dsn, $name) {
        $lock = new RsLock($name, backend: $dsn);
        $lock->acquire();
        say('held');
        while ($order = hear()) {
            match ($order) {
                'end' => rsipc_end_request(),
                'crash' => [ini_set('memory_limit', '32M'), str_repeat('x', 1 << 30)],
                'ask' => null,
            };
            say((int) $lock->isHeld());
        }
    });
};

foreach ([shmDsn(), flockDsn(), redisDsn(), 'memory://'] as $dsn) {
    [$first, $bystander] = [$holder($dsn, 'one')->expect('held'), $holder($dsn, 'other')->expect('held')];
    assertSame($first->pid, $bystander->pid, 'the process');
    assertFalse($apache->request(fn () => canAcquire($dsn, 'one'))->result());

    // None of these waits is taken for a process that waits for itself.
    $second = $holder($dsn, 'one');
    $first->send('ask')->expect('1')->send('end')->expect('0')->send('')->result();
    $second->expect('held');
    $third = $holder($dsn, 'one');
    assertContains('Allowed memory size', $second->send('crash')->output());
    $third->expect('held');
    $impatient = $apache->request(function () use ($dsn) {
        $lock = new RsLock('one', backend: $dsn);
        set_time_limit(1);
        $lock->acquire();
    });
    assertContains('Maximum execution time', $impatient->output());
    $third->send('')->result();
    assertTrue($apache->request(fn () => canAcquire($dsn, 'one'))->result());
    $bystander->send('ask')->expect('1')->send('')->result();
}

[$shm, $redis] = [shmDsn(), redisDsn()];
$start = function (int $number) use ($apache, $shm, $redis) {
    return $apache->request(function () use ($shm, $redis, $number) {
        $leased = new RsLock("leased $number", backend: $redis);
        $leased->acquire();
        [$lock, $table] = [new RsLock('count', backend: $shm), new RsSharedTable('counts', backend: $shm)];
        [$atomic, $queue] = [new RsAtomic('count', backend: $shm), new RsQueue('jobs', backend: $shm)];
        do {
            for ($i = 0; $i < 10; $i++) {
                $lock->synchronized(fn () => $table->set('count', $table->get('count') + 1));
            }
            $queue->push($atomic->add());
            say('counted');
        } while (hear());
        return $leased->isHeld();
    })->expect('counted');
};
$usage = function (int $pid) use ($shm): array {
    $threads = array_map(fn ($name) => trim((string) @file_get_contents($name)), glob("/proc/$pid/task/*/comm"));
    return [
        'mappings' => substr_count(file_get_contents("/proc/$pid/maps"), folderOf($shm) . '/'),
        ...array_intersect_key(array_count_values($threads), ['rsipc-renew' => 0, 'rsipc-watch' => 0]),
    ];
};

$requests = [$start(1)];
$ofOne = $usage($requests[0]->pid);
array_push($requests, ...array_map($start, range(2, 64)));
$ofAll = $usage($requests[0]->pid);
assertSame([1, 1], [$ofAll['rsipc-renew'], $ofAll['rsipc-watch']], 'background threads');
// A file that grows is mapped again, and an idle thread keeps its earlier mapping.
assertBetween(4, 3 * $ofOne['mappings'], $ofAll['mappings'], 'mappings');

array_map(fn ($request) => $request->send(), $requests);
foreach ($requests as $request) {
    assertTrue($request->expect('counted')->send('')->result());
}
assertSame(1280, (new RsSharedTable('counts', backend: $shm))->get('count'));
assertCounts(new RsQueue('jobs', backend: $shm), ready: 128);
echo "ok\n";
?>
--EXPECT--
ok
