--TEST--
Opening a table or an atomic again, reading, writing and adding make no system call on shm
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
    $work = function () use ($dsn) {
        for ($i = 0; $i < 5000; $i++) {
            $table = new RsSharedTable('t', backend: $dsn);
            $table->set('k', ['id' => $i]);
            $table->get('k');
            (new RsAtomic('n', backend: $dsn))->add();
        }
    };
    $work();
    $start = now();
    traced($work);
    file_put_contents($clockFile, now() - $start);
});

// All that remains is the look, about twice a second, at whether each of the two segments still exists.
assertSame([], array_values(preg_grep('/^\w*stat\w*\(/', $calls, PREG_GREP_INVERT)));
assertBetween(0, 8 * (1 + (float) file_get_contents($clockFile)), count($calls), 'calls');
echo "ok\n";
?>
--EXPECT--
ok
