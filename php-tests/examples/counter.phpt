--TEST--
The counter example counts in FPM's workers, and the command line follows
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$folder = __DIR__ . '/../../examples/counter';
$fpm = startFpm(['pm.max_children' => 4, 'php_value[rsipc.backend]' => "\"$dsn\""]);
$watcher = new RsIpc\Tests\Child([PHP_BINARY, '-d', "rsipc.backend=\"$dsn\"", "$folder/watch.php"]);
$watcher->expect('Visits: 0');
foreach (range(1, 8) as $visitor) {
    $fpm->request(fn () => require "$folder/page.php")->expect("You are visitor number $visitor.")->result();
    $watcher->expect("Visits: $visitor");
}
echo "ok\n";
?>
--EXPECT--
ok
