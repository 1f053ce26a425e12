--TEST--
An FPM worker's read cache outlasts its requests, and their sessions, fatal errors and preloading
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: $dsn);
$table->set('key', rowsOf(1));
$sessions = tempFolder();
$fpm = startFpm(['php_value[session.save_path]' => $sessions]);
$read = function () use ($dsn) {
    $value = (new RsSharedTable('t', backend: $dsn))->get('key');
    return [originOf($value), $value];
};
foreach ([1, 2] as $edition) {
    $table->set('key', rowsOf($edition));
    foreach (['decoded', 'decoded', 'decoded', 'immutable', 'immutable'] as $origin) {
        assertSame([$origin, rowsOf($edition)], $fpm->request($read)->result());
    }
}

// PHP writes the session after the script, by when its value is out of date.
$script = tempFolder() . '/index.php';
file_put_contents($script, sprintf('<?php
    $table = new RsSharedTable("t", backend: %s);
    session_id("late");
    session_start();
    $_SESSION["rows"] = $table->get("key");
    $table->set("key", array_reverse($_SESSION["rows"]));
    array_map($table->get(...), array_fill(0, 5, "key"));', var_export($dsn, true)));
$parameters = ['REQUEST_METHOD' => 'GET', 'SCRIPT_FILENAME' => $script];
runCommand(['cgi-fcgi', '-bind', '-connect', $fpm->socket()], env: $parameters);
assertSame('rows|' . serialize(rowsOf(2)), file_get_contents("$sessions/sess_late"));

$starved = $fpm->request(function () use ($dsn) {
    outdateManyValues($dsn);
    $table = new RsSharedTable('t', backend: $dsn);
    $table->set('counted', rowsOf(3, 2000));
    $copies = [keptValue($table, 'counted', 'counted')];
    ini_set('memory_limit', memory_get_usage(true) + (4 << 20));
    for ($i = 0; $i < 10; $i++) {
        $copies[] = $table->get('counted');
    }
});
// Under valgrind PHP has no memory limit.
assertContains(getenv('USE_ZEND_ALLOC') === '0' ? 'result' : 'Allowed memory size', $starved->output());
$next = $fpm->request($read);
assertSame([$starved->pid, ['immutable', array_reverse(rowsOf(2))]], [$next->pid, $next->result()]);

if (extension_loaded('Zend OPcache')) {
    file_put_contents($preload = tempPath(), sprintf('<?php
        $table = new RsSharedTable("t", backend: %s);
        define("ROWS", array_map($table->get(...), array_fill(0, 5, "key"))[4]);
        class Preloaded { const ROWS = ROWS; }
        Preloaded::ROWS;', var_export($dsn, true)));
    $user = posix_getpwuid(posix_geteuid())['name'];
    $ini = ['opcache.enable_cli' => 1, 'opcache.preload' => $preload, 'opcache.preload_user' => $user];
    assertSame(['decoded', array_reverse(rowsOf(2))], spawn($read, $ini)->result());
}
echo "ok\n";
?>
--EXPECT--
ok
