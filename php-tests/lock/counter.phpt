--TEST--
Eight processes add to a plain file under the lock and lose nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $file = tempPath();
    file_put_contents($file, '0');
    $add = function () use ($dsn, $file) {
        hear();
        $counter = fopen($file, 'r+');
        for ($i = 0; $i < 250; $i++) {
            $lock = new RsLock('counter', backend: $dsn);
            $lock->acquire();
            $sum = (int) file_get_contents($file) + 1;
            if ($i % 25 === 0) {
                // Lets the others run in the middle of the update.
                time_nanosleep(0, 100_000);
            }
            rewind($counter);
            fwrite($counter, (string) $sum);
            assertTrue($lock->release());
        }
    };
    // They also race to create the namespace.
    $adders = array_map(fn () => spawn($add), range(1, 8));
    array_map(fn ($adder) => $adder->send(), $adders);
    array_map(fn ($adder) => $adder->result(), $adders);
    assertSame('2000', file_get_contents($file));
});
echo "ok\n";
?>
--EXPECT--
ok
