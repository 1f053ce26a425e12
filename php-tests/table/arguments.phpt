--TEST--
Arguments of a table are coerced as PHP does, and one out of range is named
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable(name: 't', size: '65536', evict: 0, allowedClasses: true, backend: $dsn);
$table->set(12, 'twelve', '60');
assertSame('twelve', $table->get(key: '12'));
assertSame([2, 3.5], [$table->increment('n', '2'), $table->increment('n', '1.5')]);
assertSame(1, $table->increment('row', field: 'hits'));

$long = str_repeat('k', 4097);
$outOfRange = [
    '#1 ($name)' => [fn () => new RsSharedTable('', backend: $dsn)],
    '#2 ($size)' => [fn () => new RsSharedTable('t', 0, backend: $dsn), fn () => new RsSharedTable('t', PHP_INT_MAX)],
    '#1 ($key)' => [fn () => $table->get($long), fn () => $table->set($long, 1), fn () => $table->delete($long)],
    '#1 ($keys)' => [fn () => $table->getMany([$long])],
    '#1 ($values)' => [fn () => $table->setMany(['new' => 1, $long => 2])],
    '#2 ($ttl)' => [fn () => $table->touch('12', 0), fn () => $table->setMany([], -1)],
    '#3 ($ttl)' => [fn () => $table->set('new', 1, 0), fn () => $table->add('new', 1, NAN)],
    '#2 ($by)' => [fn () => $table->increment('n', NAN), fn () => $table->increment('n', INF)],
    '#4 ($timeout)' => [fn () => $table->remember('12', fn () => 1, timeout: -1)],
];
foreach ($outOfRange as $argument => $calls) {
    array_map(fn ($call) => assertThrows(ValueError::class, $call, $argument), $calls);
}
assertThrows(TypeError::class, fn () => $table->get([]), '#1 ($key)');
assertThrows(TypeError::class, fn () => $table->getMany([1.5]), '#1 ($keys)');
assertThrows(TypeError::class, fn () => $table->getMany('a'), '#1 ($keys)');
assertThrows(TypeError::class, fn () => $table->increment('n', 'one'), '#2 ($by)', 'int|float');
assertThrows(TypeError::class, fn () => $table->update('n', 'no_such_function'), '#2 ($callback)');
assertThrows(ArgumentCountError::class, fn () => $table->set('k'));
assertSame(3, count($table));

// The lowest integer is an integer key too.
$lowest = (string) PHP_INT_MIN;
$table->set($lowest, [$lowest => 5]);
assertSame(6, $table->increment($lowest, field: $lowest));
assertSame([PHP_INT_MIN => [PHP_INT_MIN => 6]], $table->getMany([$lowest]));

assertThrows(Error::class, fn () => $table->__construct('other', backend: $dsn));
assertThrows(RsUnsupportedException::class, fn () => new RsSharedTable('t', backend: flockDsn()), 'shm://', 'redis://');
$copy = clone $table;
unset($table);
assertSame('twelve', $copy->get('12'));
echo "ok\n";
?>
--EXPECT--
ok
