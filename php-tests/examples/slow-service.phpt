--TEST--
The slow-service example has three calls under way, and turns the fourth away
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$service = stream_socket_server('tcp://127.0.0.1:0');
$fpm = startFpm([
    'pm.max_children' => 5,
    'php_value[rsipc.backend]' => "\"$dsn\"",
    'env[SLOW_SERVICE_URL]' => '"http://' . stream_socket_get_name($service, false) . '"',
]);
// The test's support has sent the headers already.
$visit = fn ()
    => $fpm->request(fn () => @require __DIR__ . '/../../examples/slow-service/page.php');

$calls = array_map(fn () => [$visit(), stream_socket_accept($service, PATIENCE)], range(1, 3));
$visit()->expect('The service is busy. Try again shortly.');
$calls[0][0]->kill();
[$request, $call] = [$visit(), stream_socket_accept($service, PATIENCE)];
fwrite($call, "HTTP/1.0 200 OK\r\n\r\nthe answer\n");
stream_socket_shutdown($call, STREAM_SHUT_WR);
$request->expect('the answer');
echo "ok\n";
?>
--EXPECT--
ok
