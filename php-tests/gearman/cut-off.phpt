--TEST--
A process that is cut off after any packet of a retry, a failure, a listing or a requeue loses no job
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

$server = GearmanServer::start();
$port = $server->port;
// Passes on as many requests as it is told, and then closes both sides, as a kill would.
$proxy = spawn(function () use ($port) {
    $noDelay = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
    while ($left = (int) hear()) {
        $listener = stream_socket_server('tcp://127.0.0.1:0', context: $noDelay);
        say(stream_socket_get_name($listener, false));
        $client = stream_socket_accept($listener, PATIENCE);
        fclose($listener);
        $gearmand = stream_socket_client("tcp://127.0.0.1:$port", context: $noDelay);
        while ($left > 0) {
            [$readable, $none] = [[$client, $gearmand], null];
            stream_select($readable, $none, $none, null);
            if (current($readable) === $gearmand) {
                fwrite($client, fread($gearmand, 65536));
                continue;
            }
            $request = fread($client, 1);
            if ($request === '') {
                break;
            }
            $request .= $request === "\0" ? stream_get_contents($client, 11) : fgets($client);
            $length = $request[0] === "\0" ? unpack('N', $request, 8)[1] : 0;
            fwrite($gearmand, $request . ($length > 0 ? stream_get_contents($client, $length) : ''));
            $left--;
        }
        fclose($client);
        // gearmand closes its side once it has read everything.
        stream_socket_shutdown($gearmand, STREAM_SHUT_WR);
        stream_get_contents($gearmand);
        say($left);
    }
});
ini_set('error_log', '/dev/null');

for ($requests = 1, $isCut = true; $isCut; $requests++) {
    $queue = new RsQueue("jobs-$requests", maxAttempts: null, backend: $server->dsn());
    $queue->push('other');
    $queue->pop(0)->fail('before');
    $id = $queue->push('job');
    $victim = new RsQueue("jobs-$requests", backend: "gearman://{$proxy->send("$requests")->line()}?timeout=60");
    [$isRequeuing, $hasNotRun] = [false, false];
    try {
        $victim->pop(0)->retry();
        $victim->pop(0)->fail('no');
        $victim->failed();
        $isRequeuing = true;
        $isCut = !$victim->requeue($id);
    } catch (RsBackendException | RsLockLostException $cut) {
        $hasNotRun = $isRequeuing && !$cut->mayHaveRun();
        assertSame('0', $proxy->line(), 'requests left to pass');
    }

    $rows = fn () => array_filter($server->status(), fn (array $row) => $row[1] > 0);
    eventually(fn () => $rows() === [], 'gearmand to notice');
    $failed = array_column($queue->failed(), 'payload');
    assertSame(count($failed), $queue->counts()['failed'], 'failed jobs, after a listing has dropped twins');
    $ready = drain($queue);
    assertFalse($hasNotRun && $ready !== [], "a job is back after $requests requests, against mayHaveRun()");
    $left = array_unique([...$ready, ...$failed]);
    sort($left);
    assertSame(['job', 'other'], $left, "the jobs after $requests requests");
}
assertBetween(40, 200, $requests, 'places to cut');
echo "ok\n";
?>
--EXPECT--
ok
