--TEST--
The extension loads in a PHP that has no sessions
--SKIPIF--
<?php

exec(escapeshellarg(PHP_BINARY) . ' -n -m', $modules);
if (in_array('session', $modules, true)) {
    exit('skip this PHP has sessions built in, unlike that of `scripts/test zts`');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$code = 'echo json_encode([extension_loaded("session"), class_exists("RsLock"), rsipc_end_request()]);';
$extension = 'extension=' . getenv('RSIPC_EXTENSION');
assertSame('[false,true,null]', runCommand([PHP_BINARY, '-n', '-d', $extension, '-r', $code]));
echo "ok\n";
?>
--EXPECT--
ok
