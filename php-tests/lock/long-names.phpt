--TEST--
On shm, a name of any length is kept and shown whole
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$names = [];
foreach ([1, 63, 64, 65, 72, 191, 192, 193, 447, 448, 449, 1023, 1024] as $length) {
    // Enough of each to outgrow a new table, and alike but for their last byte.
    foreach (range(ord('0'), ord('z')) as $byte) {
        $names[] = str_repeat('x', $length - 1) . chr($byte);
    }
}
$locks = array_map(fn (string $name) => new RsLock($name, backend: $dsn), $names);
array_map(fn (RsLock $lock) => assertTrue($lock->tryAcquire()), $locks);
$semaphore = new RsSemaphore(end($names), 2, backend: $dsn);
$semaphore->acquire();

$inventory = spawn(fn () => rsipc_inspect($dsn))->result();
$shown = array_column($inventory['locks'], 'name');
sort($shown, SORT_STRING);
sort($names, SORT_STRING);
assertTrue($names === $shown, 'the names that are shown');
assertSame([str_repeat('x', 1023) . 'z'], array_column($inventory['semaphores'], 'name'));
assertSame([], array_filter($names, fn (string $name) => canAcquire($dsn, $name)));
echo "ok\n";
?>
--EXPECT--
ok
