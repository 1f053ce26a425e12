--TEST--
A lock table of the released build is taken over whole, while its processes hold and wait
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
[$long, $owner] = [str_repeat('long', 30), str_repeat('o', 255)];
$hold = fn (string $name, bool $shared = false, ?float $ttl = null) => spawnReleased(
    function () use ($dsn, $name, $shared, $ttl) {
        $lock = new RsLock($name, $ttl, backend: $dsn);
        say('waiting');
        try {
            $lock->acquire(shared: $shared);
            say($shared ? 0 : $lock->fence());
            hear();
            $lock->release();
        } catch (RsBackendException $refusal) {
            return $refusal->getMessage();
        }
    },
)->expect('waiting');

[$releasing, $dying, $reading, $abandoning] = [$hold($long), $hold('dying'), $hold('read', true), $hold('abandoned')];
array_map(fn ($holder) => $holder->number(), [$releasing, $dying, $reading, $abandoning]);
$abandoning->kill();
$waiter = $hold('dying')->awaitSleep();
$detaching = spawnReleased(function () use ($dsn, $long, $owner) {
    assertFalse((new RsLock('abandoned', backend: $dsn))->isLocked());
    $locks = [
        new RsLock('export', 600, true, $owner, $dsn),
        new RsLock("export $long", null, true, null, $dsn),
        new RsLock('read', null, true, 'reader', $dsn),
        new RsSemaphore('pool', 5, detached: true, owner: 'two', backend: $dsn),
    ];
    array_map(fn ($lock, $how) => $lock->acquire(...$how), $locks, [[], [], ['shared' => true], ['permits' => 2]]);
    for ($i = 0; $i < 3_000; $i++) {
        (new RsLock("job:$i", null, true, "owner $i", $dsn))->acquire();
    }
    say($locks[0]->fence());
    say($locks[1]->owner());
    hear();
    // Each is refused, and must not end the hold either.
    array_map(fn ($lock) => assertThrows(RsBackendException::class, $lock->isHeld(...), 'upgrade rsipc'), $locks);
});
[$token, $randomOwner] = [(int) $detaching->line(), $detaching->line()];

// Inspecting leaves the old processes alone.
$lasting = fn (array $entries) => array_map(
    fn (array $holders) => array_map(fn ($it) => ['ttl' => $it['ttl'] > 500, 'age' => 0] + $it, $holders),
    array_column($entries, 'holders', 'name'),
);
awaitWaiters($dsn, 'dying', 1);
$before = rsipc_inspect($dsn);
assertSame(['locks'], filesIn(folderOf($dsn)));
assertSame(3_005, count($before['locks']));
assertTrue(spawnReleased(fn () => canAcquire($dsn, 'other'))->result());

assertTrue(canAcquire($dsn, 'other'));
$after = rsipc_inspect($dsn);
assertTrue($lasting($before['locks']) == $lasting($after['locks']), 'the same locks');
assertSame($lasting($before['semaphores']), $lasting($after['semaphores']));
assertContains('segment', $waiter->result());
$detaching->send()->result();
spawnReleased(function () use ($dsn) {
    assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'other'), 'upgrade rsipc');
})->result();

// Detached holds keep their owner, ttl and token.
$export = new RsLock('export', null, true, $owner, $dsn);
assertSame([false, $token], [canAcquire($dsn, 'export'), $export->fence()]);
assertBetween(500, 600, $export->holders()[0]['ttl'], 'ttl');
assertTrue($export->release() && $export->tryAcquire() && $export->fence() > $token);
assertFalse(canAcquire($dsn, "export $long"));
assertTrue((new RsLock("export $long", null, true, $randomOwner, $dsn))->release());
$whole = spawnHolder($dsn, "export $long");
assertTrue(in_array("export $long", array_column(rsipc_inspect($dsn)['locks'], 'name'), true), 'the whole name');
assertSame(3, (new RsSemaphore('pool', 5, backend: $dsn))->available());
for ($i = 0; $i < 3_000; $i++) {
    assertTrue(!canAcquire($dsn, "job:$i") && (new RsLock("job:$i", null, true, "owner $i", $dsn))->release());
}

// Bound holds last until their processes let go, and no longer.
$wasAbandoned = fn (string $name) => (new RsLock($name, backend: $dsn))
    ->synchronized(fn (RsLock $lock) => $lock->wasAbandoned(), PATIENCE);
assertTrue($wasAbandoned('abandoned'));
assertSame([false, false], [canAcquire($dsn, $long), canAcquire($dsn, 'dying')]);
$next = spawnWaiter($dsn, $long);
assertContains('upgrade rsipc', $releasing->send()->result());
$next->expect('held');
$dying->kill();
assertTrue($wasAbandoned('dying'));
assertTrue((new RsLock('read', null, true, 'reader', $dsn))->release());
assertSame([true, false], [canAcquire($dsn, 'read', shared: true), canAcquire($dsn, 'read')]);
assertSame(2, count(filesIn(folderOf($dsn))));
$reading->send()->result();
assertTrue(spawn(fn () => canAcquire($dsn, 'read'))->result());
assertSame(['locks'], filesIn(folderOf($dsn)));

// Or until they expire.
$dsn = shmDsn();
$expiring = spawnReleased(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    $lock->acquire();
    say($lock->fence());
    say(now());
    $lock->refresh(0.5);
    say('expiring');
    hear();
});
[$token, $since] = [(int) $expiring->line(), $expiring->number()];
$expiring->expect('expiring')->stop();
$lock = new RsLock('job', backend: $dsn);
$lock->acquire(PATIENCE);
assertBetween(0.5, INF, now() - $since, 'the wait');
assertTrue($lock->fence() > $token);
echo "ok\n";
?>
--EXPECT--
ok
