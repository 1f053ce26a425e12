--TEST--
The dashboard listens on loopback, is held up by no client, and ends with its command
--FILE--
<?php

use RsIpc\Tests\Child;
use RsIpc\Tests\Dashboard;

require __DIR__ . '/../support/bootstrap.php';

$dashboard = new Dashboard($dsn = localDsn());
$listening = '/ ([0-9A-F]+):' . sprintf('%04X', $dashboard->port) . ' 0+:0000 0A /';
preg_match_all($listening, file_get_contents('/proc/net/tcp') . @file_get_contents('/proc/net/tcp6'), $addresses);
assertSame(['0100007F'], $addresses[1]);

assertSame([], $dashboard->read('overview', holds: '1')['queues']);
$dashboard->read('findings');
assertSame([503, 409], [$dashboard->act('pause', queue: 'misspelt'), $dashboard->act('unlock', lock: 'misspelt')]);
assertFalse(file_exists(folderOf($dsn)), 'that looking created the namespace');

// One says nothing, one stops halfway, one owes a body, and two read no answer.
(new RsQueue('jobs', backend: $dsn))->pushMany(array_fill(0, 25, str_repeat('x', 100_000)));
$clients = [$dashboard->connect(), $dashboard->connect(), $dashboard->send('POST', [], ['Content-Length' => '10'])];
fwrite($clients[1], "GET / HTTP/1.1\r\nHo");
$clients[] = $dashboard->send('GET', [], ['X-Requested-With' => null]);
$clients[] = $unread = $dashboard->send('GET', ['read' => 'jobs', 'queue' => 'jobs', 'state' => 'ready']);
assertSame(25, $dashboard->read('overview')['queues'][0]['ready']);
// A server that had waited for this reader would have given up on it.
assertTrue(is_array(json_decode(explode("\r\n\r\n", stream_get_contents($unread))[1], true)));

$absurd = $dashboard->send('POST', [], ['Content-Length' => (string) (1 << 60)]);
fwrite($absurd, 'x');
stream_socket_shutdown($absurd, STREAM_SHUT_WR);
stream_get_contents($absurd);
eventually(fn () => @fwrite($socket = $dashboard->connect() ?: tmpfile(), "GET / HTTP/1.0\r\n\r\n") && @fgets($socket));
// Anyone could listen on its port meanwhile, and be sent the token by an open page.
assertSame(401, $dashboard->ask('GET', ['read' => 'overview'])[0]);
$token = eventually(fn () => json_decode($dashboard->command->line(), true)['token'] ?? null);
[, , $overview] = $dashboard->ask('GET', ['read' => 'overview'], ['X-Rsipc-Token' => $token]);
assertSame(25, json_decode($overview, true)['queues'][0]['ready']);

$taken = runCommand(rsipcCommand($dsn, 'dashboard', "--port=$dashboard->port"), status: 1);
assertContains('Address already in use', $taken);
assertContains('Choose another --port', $taken);
assertContains('nonsense', runCommand(rsipcCommand('nonsense://', 'dashboard'), status: 2));

assertFalse(str_contains(runCommand(['ps', '-eww', '-o', 'args']), $token), 'that ps shows the token');
$dashboard->command->kill();
eventually(fn () => !$dashboard->connect(), 'the server to end');

// PHP's own options reach the server.
$words = array_slice(rsipcCommand($dsn, 'dashboard'), 1);
$command = new Child([PHP_BINARY, '-d', 'disable_functions=hash_equals', ...$words]);
assertContains('The dashboard of local://', $command->line());
@file_get_contents(trim($command->expect('')->line()));
eventually(fn () => str_contains($command->line(), 'undefined function RsIpc\Dashboard\hash_equals'));
echo "ok\n";
?>
--EXPECT--
ok
