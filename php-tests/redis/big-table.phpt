--TEST--
clear() takes a million entries in short steps, and touches only its own keys
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$dsn = $server->dsn(['prefix' => '[a]*:']);
$neighbours = array_map(fn (string $name) => new RsSharedTable($name, backend: $dsn), ['big:', 'bigger', '*', 'b?g']);
$neighbours[] = new RsSharedTable('big', backend: $server->dsn(['prefix' => 'a:']));
array_map(fn (RsSharedTable $table) => $table->set('key', 'kept'), $neighbours);
$server->command('SET', 'foreign', 'kept');
$others = $server->keys();

$table = new RsSharedTable('big', backend: $dsn);
$table->set('', 'value');
[$stem] = array_values(array_diff($server->keys(), $others));
$fill = "local value = redis.call('GET', KEYS[1]) for i = 2, 1e6 do redis.call('SET', KEYS[1] .. i, value) end";
$server->command('EVAL', $fill, 1, $stem);
assertSame('value', $table->get('1000000'));

$server->command('CONFIG', 'RESETSTAT');
$table->clear();
assertSame($others, $server->keys());
// No script ran, and no command had more than a step's keys to see to.
assertSame(0, $server->calls('evalsha'));
assertBetween(4000, INF, $server->calls('unlink'), 'removals');
assertBetween(500, INF, $server->calls('scan'), 'steps');

$neighbours[2]->destroy();
assertSame([1, 1, 0, 1, 1], array_map(count(...), $neighbours));
echo "ok\n";
?>
--EXPECT--
ok
