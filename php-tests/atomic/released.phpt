--TEST--
An atomic is shared with processes of the released build, whichever makes or destroys it
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessReleased();
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$old = spawnReleased(function () use ($dsn) {
    assertFalse(method_exists(RsLock::class, 'leaseLeft'), 'a method that the release lacks');
    $atomic = new RsAtomic('n', 40, $dsn);
    say($atomic->add());
    hear();
    say($atomic->add());
    $atomic->destroy();
})->expect('41');

$atomic = new RsAtomic('n', 7, $dsn);
assertSame(42, $atomic->add());
$atomic->destroy();
assertSame(8, $atomic->add());
$old->send()->expect('9')->result();
assertSame(7, $atomic->get());
echo "ok\n";
?>
--EXPECT--
ok
