--TEST--
A holder that is cut off for longer than its lease is told so, and one that is cut off briefly keeps its lock
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
[$relay, $address] = startRelayTo($server);

$holders = $tokens = [];
foreach (['still cut off' => 1, 'back again' => PATIENCE] as $name => $timeout) {
    $holders[$name] = spawnFencedHolder("redis://$address" . redisOptions(['timeout' => $timeout]), $name);
    $tokens[$name] = (int) $holders[$name]->line();
}
$relay->stop();
foreach ($tokens as $name => $token) {
    assertBetween($token + 1, PHP_INT_MAX, nextFence($server->dsn(), $name), "the successor's token");
}
assertSame('lost', $holders['still cut off']->send()->result());
$successor = spawnHolder($server->dsn(), 'back again');
$relay->resume();
assertSame('lost', $holders['back again']->send()->result());
assertTrue($successor->send()->result());

// Renewal outlives an error.
$holder = spawnFencedHolder($server->dsn(['lease' => 2 * REDIS_LEASE]), 'job');
$holder->line();
$server->command('ACL', 'SETUSER', 'default', '-evalsha');
eventually(fn () => $server->info('errorstat_NOPERM') !== null, 'a renewal to fail');
$server->command('ACL', 'SETUSER', 'default', '+evalsha');
$left = $server->command('PTTL', 'rsipc:lock:job');
eventually(fn () => $server->command('PTTL', 'rsipc:lock:job') > $left, 'a renewal to succeed');
assertSame('kept', $holder->send()->result());
echo "ok\n";
?>
--EXPECT--
ok
