--TEST--
The PSR-6 and PSR-16 caches pass php-cache's integration tests
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

if (!stream_resolve_include_path('Cache/IntegrationTests/autoload.php')) {
    exit('skip needs php-cache-integration-tests on the include path');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// The suites sleep for ttls, so all run at once.
$runs = [];
foreach (['ItemPoolTest' => 123, 'SimpleCacheTest' => 193] as $suite => $cases) {
    foreach ([shmDsn(), redisDsn()] as $dsn) {
        $phpunit = [PHP_BINARY, exec('command -v phpunit'), '--no-configuration', '--do-not-cache-result'];
        $command = [...$phpunit, '--bootstrap', __DIR__ . '/suites/bootstrap.php', __DIR__ . "/suites/$suite.php"];
        $runs[] = [new RsIpc\Tests\Child($command, ['DSN' => $dsn]), $cases];
    }
}
foreach ($runs as [$run, $cases]) {
    assertContains("OK ($cases tests", $run->output());
}
echo "ok\n";
?>
--EXPECT--
ok
