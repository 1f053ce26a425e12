--TEST--
Another program's job of more than 64 MiB is set aside whole, and stops no worker
--FILE--
<?php

use RsIpc\Tests\GearmanServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('memory_limit', '-1');
ini_set('error_log', $log = tempFolder() . '/log');
$server = GearmanServer::start();
$queue = new RsQueue('jobs', backend: $server->dsn(['payload' => 'raw']));
$submit = function (int $type, string $data) use ($server) {
    fwrite($client = $server->connect(), gearmanPacket('REQ', $type, 'jobs', 'film', $data));
    assertSame(8, readGearmanPacket($client)[0]);
    return $client;
};

// One that a packet can hold, and one that it cannot
foreach ([(64 << 20) + 1, 65 << 20] as $size) {
    $client = $submit(7, $data = substr(str_repeat(random_bytes(100_003), 700), 0, $size));
    $queue->push('small');
    assertSame(['small'], drain($queue));
    assertContains("has $size bytes", readGearmanPacket($client)[1]);
    assertSame(14, readGearmanPacket($client)[0], 'WORK_FAIL');
    $line = "the job \"film\" has $size bytes, and the limit is 67108864. It waits in the Gearman function";
    assertContains("$line \"rsipc:large:jobs\"", file_get_contents($log));

    fwrite($client, gearmanPacket('REQ', 1, 'rsipc:large:jobs') . gearmanPacket('REQ', 9));
    [$handle, , $kept] = explode("\0", readGearmanPacket($client)[1], 3);
    assertTrue($kept === $data, 'the data is whole');
    fwrite($client, gearmanPacket('REQ', 13, $handle, '') . gearmanPacket('REQ', 16));
    readGearmanPacket($client);
}

$submit(18, $data);
assertSame(null, $queue->pop(0));
$submit(18, $data);
assertSame(1, $queue->clear());
assertSame(0, array_sum(array_column($server->status(), 0)), 'jobs in any function');
echo "ok\n";
?>
--EXPECT--
ok
