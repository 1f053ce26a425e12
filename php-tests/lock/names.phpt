--TEST--
Hostile names are just names
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock', function (string $dsn) {
    $long = str_repeat('x', 1023);
    $names = [
        'b', 'B', ' b', 'b ', 'b/', '/b', './b', 'a/../b', '../b', '.', '..', 'b.lock', 'a/b', 'a%2Fb', 'a%2fb', 'a_b',
        "\0", "b\0", "b\0c", "b\n", "\xff\xfe", "\u{e9}", "e\u{301}", '*', '{b}', '%s%n', '-rf', '0', '00', 'locks',
        str_repeat('x', 250), str_repeat('x', 255), str_repeat('x', 256), $long, "{$long}a", "{$long}b",
        str_repeat('/', 1024),
    ];
    $locks = array_map(fn (string $name) => new RsLock($name, backend: $dsn), $names);
    foreach ($locks as $i => $lock) {
        assertTrue($lock->tryAcquire(), 'taking ' . bin2hex($names[$i]));
    }

    $free = function () use ($dsn, $names) {
        return array_values(array_filter($names, fn (string $name) => canAcquire($dsn, $name)));
    };
    assertSame([], spawn($free)->result());
    array_map(fn (RsLock $lock) => assertTrue($lock->release()), $locks);
    assertSame($names, spawn($free)->result());
});

// Nothing appears outside the namespace's folder.
foreach (['shm://%s', 'flock://%s', 'flock://%s?keep=1'] as $form) {
    $parent = tempFolder();
    foreach (['../escaped', "$parent/escaped", 'a/../../escaped'] as $name) {
        assertTrue(canAcquire(sprintf($form, "$parent/inside"), $name));
    }
    assertSame(['inside'], filesIn($parent));
}
echo "ok\n";
?>
--EXPECT--
ok
