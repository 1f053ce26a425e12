--TEST--
holders() describes each live hold
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('holders', function (string $dsn) {
    $observer = new RsLock('doc', backend: $dsn);
    assertSame([], $observer->holders());

    $start = now();
    $lock = new RsLock('doc', 1000, owner: "me\0too", backend: $dsn);
    $lock->acquire();
    [$holder] = $observer->holders();
    assertSame(['owner', 'pid', 'host', 'shared', 'detached', 'age', 'ttl'], array_keys($holder));
    assertSame(["me\0too", getmypid(), gethostname(), false, false], array_slice(array_values($holder), 0, 5));
    // Ages may come from a coarse clock.
    assertBetween(0, now() - $start + 0.05, $holder['age'], 'age');
    assertBetween(900, 1000, $holder['ttl'], 'ttl');
    eventually(fn () => $observer->holders()[0]['age'] > $holder['age'], 'the age to grow');
    $lock->release();

    // A random owner is shown at the latest once its object has given it out.
    $anonymous = new RsLock('doc', backend: $dsn);
    $anonymous->acquire();
    assertSame($anonymous->owner(), $observer->holders()[0]['owner']);
    $anonymous->release();

    $reader = spawnHolder($dsn, 'doc', shared: true);
    (new RsLock('doc', detached: true, owner: 'cron', backend: $dsn))->acquire(shared: true);
    $holders = array_column($observer->holders(), null, 'detached');
    assertSame([true, true], array_column($holders, 'shared'));
    assertSame([$reader->pid, null, 'cron'], [$holders[0]['pid'], $holders[0]['ttl'], $holders[1]['owner']]);

    $reader->kill();
    eventually(fn () => array_column($observer->holders(), 'owner') === ['cron'], 'the dead reader to go');
});
echo "ok\n";
?>
--EXPECT--
ok
