--TEST--
An answer counts once, whether a silent connection swallowed it or only its reply
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$target = $server->address();
// Passes everything on, until a call carries a marker for the first time. That connection then falls silent.
$relay = spawn(function () use ($target) {
    $door = stream_socket_server('tcp://127.0.0.1:0');
    say(stream_socket_get_name($door, false));
    [$streams, $peers, $seen, $none] = [[(int) $door => $door], [], [], null];
    while (($ready = $streams) && @stream_select($ready, $none, $none, null) !== null) {
        foreach ($ready as $number => $stream) {
            if ($stream === $door) {
                [$near, $far] = [stream_socket_accept($door), stream_socket_client("tcp://$target")];
                $streams += [(int) $near => $near, (int) $far => $far];
                $peers += [(int) $near => $far, (int) $far => $near];
                continue;
            }
            $bytes = (string) stream_socket_recvfrom($stream, 65536);
            if (preg_match('/lose the (call|reply) \d/', $bytes, $marker) && !isset($seen[$marker[0]])) {
                $seen[$marker[0]] = true;
                unset($streams[$number], $streams[(int) $peers[$number]]);
                $marker[1] === 'reply' && fwrite($peers[$number], $bytes);
            } elseif (!@fwrite($peers[$number], $bytes)) {
                unset($streams[$number]);
            }
        }
    }
});
$dsn = "redis://{$relay->line()}" . redisOptions(['timeout' => 1, 'lease' => PATIENCE]);
ini_set('error_log', $log = tempPath());

// With keep: 0 the server has no record by which to know the repeat.
$direct = new RsQueue('jobs', keep: 0, backend: $server->dsn());
$direct->push('loads the scripts');
$direct->pop(0)->ack();
$queue = new RsQueue('jobs', backend: $dsn);
foreach (['lose the call 1', 'lose the reply 1'] as $marker) {
    $id = $direct->push('once');
    $queue->pop(PATIENCE)->ack($marker);
    assertSame(null, $direct->status($id));
    assertContains($id, file_get_contents($log));
}
assertCounts($direct);
echo "ok\n";
?>
--EXPECT--
ok
