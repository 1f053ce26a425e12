--TEST--
rsipc.backend chooses the default back end, and phpinfo() shows it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

assertSame('local://', ini_get('rsipc.backend'));

[$first, $second] = [shmDsn(), flockDsn()];
ini_set('rsipc.backend', $first);
$early = new RsLock('job');
ini_set('rsipc.backend', $second);
$early->acquire();
assertSame([false, true], [canAcquire($first, 'job'), canAcquire($second, 'job')], 'an object keeps its back end');
$late = new RsLock('job');
$late->acquire();
assertFalse(canAcquire($second, 'job'));
assertSame(['job'], array_column(rsipc_inspect($first)['locks'], 'name'));

$isLocked = fn () => (new RsLock('job'))->isLocked();
assertTrue(spawn($isLocked, ['rsipc.backend' => $first])->result());

// ini_set() lasts for one request.
$fpm = startFpm(['php_value[rsipc.backend]' => "\"$first\""]);
$empty = shmDsn();
$override = fn () => ini_set('rsipc.backend', $empty) ? (new RsLock('job'))->isLocked() : null;
assertSame([false, true], [$fpm->request($override)->result(), $fpm->request($isLocked)->result()]);

$misspelt = spawn(function () {
    return assertThrows(ValueError::class, fn () => new RsLock('job'))->getMessage();
}, ['rsipc.backend' => 'smh://'])->result();
assertContains('rsipc.backend', $misspelt);
assertContains('smh', $misspelt);

// What PHP's INI parser makes of these lines names another namespace, or none.
$misread = [
    '"${RSIPC_TEST_UNSET}"' => ['is empty', 'environment variable'],
    'redis://127.0.0.1:1?prefix=shop:' => ['cuts it at =', 'double quotes'],
    "$first?timeout=1" => ['cuts it at =', 'double quotes'],
    "$first&timeout" => ['misread', 'double quotes'],
];
foreach ($misread as $line => $words) {
    file_put_contents($file = tempPath(), "rsipc.backend = $line\n");
    $output = (new RsIpc\Tests\Child([PHP_BINARY, '-c', $file, '-d', 'display_errors=1', '-r', 'new RsLock("job");']))
        ->output();
    foreach (['ValueError: rsipc.backend', ...$words] as $word) {
        assertContains($word, $output);
    }
}
foreach (['', ' '] as $empty) {
    assertThrows(ValueError::class, fn () => new RsLock('job', backend: $empty), '($backend) is empty', 'null');
}

ob_start();
phpinfo(INFO_MODULES);
$section = strstr(ob_get_clean(), "\nrsipc\n");
assertContains(phpversion('rsipc'), $section);
assertContains('rsipc.backend', $section);
assertContains($second, $section);
echo "ok\n";
?>
--EXPECT--
ok
