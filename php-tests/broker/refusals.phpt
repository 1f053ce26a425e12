--TEST--
What a broker cannot do is refused with the way to get it, and changes nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('broker', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $id = $queue->push('running');
    $job = $queue->pop(PATIENCE);
    $calls = [
        ['lookup', fn () => $queue->push(1, id: 'mine')],
        ['lookup', fn () => $queue->add('mine', 1)],
        ['lookup', fn () => $queue->status($id)],
        ['lookup', fn () => $queue->await($id)],
        ['lookup', fn () => $queue->forget($id)],
        ['lookup', fn () => new RsQueue('jobs', keep: 60, backend: $dsn)],
        ['progress', fn () => $job->progress(0.5)],
        ['stats', fn () => new RsQueue('jobs', size: '1M', backend: $dsn)],
        ['stats', $queue->stats(...)],
        ['group', fn () => $queue->push(1, group: 'a')],
        ['batch', fn () => $queue->pushMany([1, 2])],
        ['list', fn () => $queue->jobs('ready')],
        ['cancel', fn () => $queue->cancel($id)],
        ['pause', $queue->pause(...)],
        ['lock', fn () => new RsLock('a', backend: $dsn)],
        ['table', fn () => new RsSharedTable('a', backend: $dsn)],
    ];
    foreach ($calls as [$capability, $call]) {
        if (!backendHas($capability)) {
            $fix = in_array($capability, ['lookup', 'progress'], true) ? 'status=' : 'redis://';
            assertThrows(RsUnsupportedException::class, $call, strstr($dsn, ':', true) . ':// has no', $fix);
        }
    }
    $job->ack();
    assertCounts($queue);
});

onEachBackend('broker lookup', function (string $dsn) {
    $broker = strstr($dsn, '&status=', true);
    $open = fn (string $dsn) => fn () => (new RsQueue('jobs', backend: $dsn))->push(1);
    assertThrows(ValueError::class, $open("$broker&payload=xml"), 'php, json or raw');
    assertThrows(ValueError::class, $open(withStatus($broker, flockDsn())), 'with tables', 'redis://');
    assertThrows(ValueError::class, $open(withStatus($broker, $broker)), 'with tables');
    assertThrows(ValueError::class, $open("$broker&status="), 'option status');

    $absent = 'redis+unix://:top-secret@' . tempPath();
    $failures = [
        assertThrows(RsBackendException::class, $open(withStatus($broker, $absent)), 'status='),
        assertThrows(RsBackendException::class, fn () => rsipc_inspect(withStatus($broker, $absent)), 'status='),
        assertThrows(ValueError::class, $open(withStatus($broker, "$absent?colour=red")), 'option status', 'colour'),
        assertThrows(ValueError::class, $open("$broker&status=$absent"), '%40'),
    ];
    assertFalse($failures[0]->mayHaveRun());
    $ini = ['rsipc.backend' => withStatus($broker, $absent)];
    $info = spawn(fn () => (new ReflectionExtension('rsipc'))->info(), $ini);
    $shown = implode($failures) . $info->output();
    assertContains('status=redis+unix://:***@/', $shown);
    assertFalse(str_contains($shown, 'top-secret'), 'a password');
    assertCounts(new RsQueue('jobs', backend: $broker));
});
echo "ok\n";
?>
--EXPECT--
ok
