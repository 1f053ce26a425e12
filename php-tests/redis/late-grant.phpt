--TEST--
A lease is renewed in time though the reply that granted it came late
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$target = $server->address();
// Holds back the reply with the job for over two thirds of the lease.
$relay = spawn(function () use ($target) {
    $door = stream_socket_server('tcp://127.0.0.1:0');
    say(stream_socket_get_name($door, false));
    [$streams, $peers, $none] = [[(int) $door => $door], [], null];
    while (($ready = $streams) && @stream_select($ready, $none, $none, null) !== null) {
        foreach ($ready as $number => $stream) {
            if ($stream === $door) {
                [$near, $far] = [stream_socket_accept($door), stream_socket_client("tcp://$target")];
                $streams += [(int) $near => $near, (int) $far => $far];
                $peers += [(int) $near => $far, (int) $far => $near];
                continue;
            }
            $bytes = (string) stream_socket_recvfrom($stream, 65536);
            str_contains($bytes, 'comes late') && usleep(4_100_000);
            if (!@fwrite($peers[$number], $bytes)) {
                unset($streams[$number]);
            }
        }
    }
});
$direct = new RsQueue('jobs', backend: $server->dsn());
$id = $direct->push('comes late');
$job = (new RsQueue('jobs', backend: "redis://{$relay->line()}" . redisOptions(['lease' => 6])))->pop(0);
eventually(fn () => $server->calls('zadd') > 2 || $direct->status($id)['state'] !== 'running', 'a renewal');
$job->ack();
assertCounts($direct);
echo "ok\n";
?>
--EXPECT--
ok
