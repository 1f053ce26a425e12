--TEST--
Shared holds admit each other and exclude a writer until the last one ends
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $readers = [spawnHolder($dsn, 'doc', shared: true), spawnHolder($dsn, 'doc', shared: true)];
    $mine = new RsLock('doc', backend: $dsn);
    assertTrue($mine->isLocked());
    assertFalse($mine->tryAcquire());
    assertTrue($mine->tryAcquire(shared: true));
    assertTrue(canAcquire($dsn, 'doc', shared: true));

    $writer = spawnWaiter($dsn, 'doc');
    assertTrue($readers[0]->send()->result());
    $readers[1]->kill();
    assertTrue($mine->isHeld());
    assertTrue($mine->release());
    $writer->expect('held');

    // One release wakes every reader.
    $readers = [spawnWaiter($dsn, 'doc', shared: true), spawnWaiter($dsn, 'doc', shared: true)];
    assertTrue($writer->send()->result());
    array_map(fn ($reader) => $reader->expect('held'), $readers);
    array_map(fn ($reader) => assertTrue($reader->send()->result()), $readers);
    assertFalse($mine->isLocked());
});
echo "ok\n";
?>
--EXPECT--
ok
