--TEST--
An acquire or a push counts on the node that ASK names, before the slot's old owner knows that it has moved
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$node = RedisServer::start('cluster-enabled yes');
$node->command('CLUSTER', 'ADDSLOTS', ...range(0, 16383));
$target = $node->address();
// Stands for the old owner: it redirects each script, and passes the rest on.
$source = spawn(function () use ($target) {
    $door = stream_socket_server('tcp://127.0.0.1:0');
    say(stream_socket_get_name($door, false));
    [$streams, $peers, $none] = [[(int) $door => $door], [], null];
    while (($ready = $streams) && @stream_select($ready, $none, $none, null) !== null) {
        foreach ($ready as $number => $stream) {
            if ($stream === $door) {
                [$near, $far] = [stream_socket_accept($door), stream_socket_client("tcp://$target")];
                $streams += [(int) $near => $near, (int) $far => $far];
                $peers += [(int) $near => $far, (int) $far => $near];
            } elseif (str_contains($bytes = (string) stream_socket_recvfrom($stream, 65536), 'EVALSHA')) {
                fwrite($stream, "-ASK 0 $target\r\n");
            } elseif (!@fwrite($peers[$number], $bytes)) {
                unset($streams[$number]);
            }
        }
    }
})->line();
$port = parse_url("tcp://$source", PHP_URL_PORT);
$node->command('CONFIG', 'SET', 'cluster-announce-port', $port);
eventually(fn () => $node->command('CLUSTER', 'SLOTS')[0][2][1] === $port);
eventually(fn () => str_contains($node->command('CLUSTER', 'INFO'), 'cluster_state:ok'));

$dsn = "redis+cluster://$source" . redisOptions();
$queue = new RsQueue('mail', backend: $dsn);
$queue->push('letter');
assertSame([['letter'], true], [drain($queue), canAcquire($dsn, 'job')]);
assertTrue($node->calls('asking') > 0);
echo "ok\n";
?>
--EXPECT--
ok
