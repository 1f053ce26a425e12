--TEST--
The support library runs closures in children and in FPM, notices failures, and cleans up
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

[$pids, $folder] = scoped(function () {
    $captured = ["a\0'b", 1.5];
    $pids = [];
    foreach (['cli' => spawn(...), 'fpm-fcgi' => startFpm()->request(...)] as $sapi => $start) {
        $child = $start(function () use ($captured) {
            say("{$captured[1]})");
            return [hear(), $captured, PHP_SAPI];
        });
        $child->expect('1.5)')->awaitSleep()->stop()->resume();
        assertSame(['hello', $captured, $sapi], $child->send('hello')->result());

        $failing = $start(fn () => assertSame(1, 2));
        assertThrows(AssertionError::class, $failing->result(...), 'expected 1, got 2');

        $start(fn () => hear())->kill();
        $pids[] = $start(fn () => hear())->pid;
    }
    return [$pids, tempFolder()];
});
assertSame([null, null], array_map(processState(...), $pids));
assertFalse(file_exists($folder));

assertThrows(AssertionError::class, fn () => assertThrows(Error::class, fn () => 1), 'nothing was thrown');
assertThrows(AssertionError::class, fn () => eventually(fn () => false, 'nothing', 0.01), 'gave up');
assertThrows(AssertionError::class, fn () => onEachBackend('misspelt', fn () => 1), 'misspelt');
echo "ok\n";
?>
--EXPECT--
ok
