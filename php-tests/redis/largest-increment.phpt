--TEST--
increment() does not grow a value beyond the largest size
--INI--
memory_limit=-1
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

$server = RedisServer::start();
$table = new RsSharedTable('t', backend: $server->dsn());
$largest = $table->stats()['maxValueSize'];
$sizeOf = fn (string $key): int => $server->command('STRLEN', "rsipc:v1:table:t:$key");

$table->set('row', ['n' => 62, 'x' => str_repeat('x', $largest - 14)]);
assertSame($largest, $sizeOf('row'));
assertSame(63, $table->increment('row', field: 'n'));
// 64 takes a byte more than 63.
assertThrows(ValueError::class, fn () => $table->increment('row', field: 'n'), 'too large');
assertThrows(ValueError::class, fn () => $table->increment('row', field: 'new'), 'too large');
assertSame([63, $largest], [$table->increment('row', 0, field: 'n'), $sizeOf('row')]);

assertThrows(ValueError::class, fn () => $table->increment('absent', field: str_repeat('f', $largest)), 'too large');
assertFalse($table->has('absent'));
echo "ok\n";
?>
--EXPECT--
ok
