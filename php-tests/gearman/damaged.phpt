--TEST--
Damaged, oversized and endless replies of a Gearman server give an exception, and take little memory
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// Answers the echo, and then any request with the bytes that it is told.
$server = spawn(function () {
    $listener = stream_socket_server('tcp://127.0.0.1:0');
    say(stream_socket_get_name($listener, false));
    while ([$greeting, $reply, $then] = array_map(hex2bin(...), explode(' ', hear() . '  '))) {
        $client = stream_socket_accept($listener, PATIENCE);
        readGearmanPacket($client);
        fwrite($client, $greeting);
        // A worker starts by asking for the status.
        while (($request = fread($client, 8192)) === "status\n" && str_starts_with($reply, ".\n")) {
            fwrite($client, ".\n");
            $reply = substr($reply, 2);
        }
        $request === '' || fwrite($client, $reply);
        while ($then !== '' && @fwrite($client, str_repeat($then, 1000))) {
            continue;
        }
        fclose($client);
    }
});
$address = $server->line();
$echo = gearmanPacket('RES', 17, 'rsipc');
$fails = function ($call, $cause, $reply, $then = '', $greeting = null) use ($server, $address, $echo): bool {
    $server->send(implode(' ', array_map(bin2hex(...), [$greeting ?? $echo, $reply, $then])));
    $queue = new RsQueue('jobs', backend: "gearman://$address?timeout=" . ($cause === 'timeout' ? 1 : PATIENCE));
    $run = fn () => $call === 'counts' ? $queue->counts() : $queue->$call(0);
    return assertThrows(RsBackendException::class, $run, $cause)->mayHaveRun();
};

$before = privateMemory();
assertFalse($fails('push', 'Is it a Gearman server?', '', greeting: "HTTP/1.1 400 Bad Request\r\n"));
assertFalse($fails('push', '"QUEUE_ERROR": "disk\n"', gearmanPacket('RES', 19, 'QUEUE_ERROR', "disk\n")));
$replies = [
    'no Gearman packet' => gearmanPacket('REQ', 8, 'H:1'),
    'a packet of 4294967295 bytes' => "\0RES" . pack('NN', 8, 0xffffffff),
    'closed the connection' => "\0RES" . pack('NN', 8, 60 << 20) . 'H:1',
    'damaged packet of type 8' => gearmanPacket('RES', 8, ''),
    'damaged packet of type 999' => gearmanPacket('RES', 999),
    'does not fit the request' => gearmanPacket('RES', 10),
];
foreach ($replies as $cause => $reply) {
    assertTrue($fails('push', $cause, $reply), "mayHaveRun() after $cause");
}
$fails('pop', 'damaged packet of type 31', ".\n" . gearmanPacket('RES', 31, 'H:1', 'jobs'));
$fails('pop', 'and the limit is', ".\n\0RES" . pack('NN', 31, 65 << 20), 'data');
$fails('counts', 'a line of more than', '', 'endless');
$fails('counts', 'timeout', '', "jobs\t1\t0\t0\n");
$fails('push', 'timeout', '', gearmanPacket('RES', 6));
assertBetween(-INF, 8 << 20, privateMemory() - $before, 'growth of memory');

$queue = new RsQueue('jobs', backend: gearmanDsn() . '&payload=raw');
$queue->push($large = random_bytes(5 << 20));
$queue->pop(0)->fail('large');
assertTrue($large === current($queue->failed())['payload']);
echo "ok\n";
?>
--EXPECT--
ok
