--TEST--
An uncontended acquire and release on shm make no system call
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('strace -o /dev/null true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$clockFile = tempPath();
$calls = systemCallsOf(function () use ($dsn, $clockFile) {
    $lock = new RsLock('job', backend: $dsn);
    $pairs = function () use ($lock) {
        for ($i = 0; $i < 20_000; $i++) {
            $lock->acquire();
            $lock->release();
        }
    };
    $pairs();
    $start = now();
    traced($pairs);
    file_put_contents($clockFile, now() - $start);
});

// All that remains is the look, about twice a second, at whether the segment still exists.
assertSame([], array_values(preg_grep('/^\w*stat\w*\(/', $calls, PREG_GREP_INVERT)));
assertBetween(0, 4 * (1 + (float) file_get_contents($clockFile)), count($calls), 'calls');

// Nor does a lock by name, once the table has grown to cache that many names.
$calls = systemCallsOf(function () use ($dsn) {
    $byName = function (string $prefix) use ($dsn) {
        for ($i = 0; $i < 10_000; $i++) {
            $lock = new RsLock("$prefix:$i", detached: $i % 2 === 0, backend: $dsn);
            $lock->acquire();
            $lock->release();
        }
    };
    $byName('first');
    traced(fn () => $byName('second'));
});
assertSame([], array_values(preg_grep('/^\w*stat\w*\(/', $calls, PREG_GREP_INVERT)));
echo "ok\n";
?>
--EXPECT--
ok
