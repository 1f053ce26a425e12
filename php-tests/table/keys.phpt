--TEST--
keys() and clear() take a prefix as plain text, compareAndDelete() compares as compareAndSet(), and sizes may be text
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

class Loud
{
    public function __wakeup(): void
    {
        fail('a value was decoded');
    }
}

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $keys = function (string $prefix = '') use ($table) {
        $listed = iterator_to_array($table->keys($prefix));
        assertTrue(array_is_list($listed));
        sort($listed, SORT_STRING);
        return $listed;
    };
    $table->setMany(array_fill_keys(['', '1', 'a*', 'a*b', 'a[b]', 'ab', "a\0", 'b'], new Loud()));
    $table->set('a*brief', 1, 0.001);
    eventually(fn () => !$table->has('a*brief'));
    assertSame(['', '1', "a\0", 'a*', 'a*b', 'a[b]', 'ab', 'b'], $keys());
    assertSame([['a*', 'a*b'], ['a[b]'], ["a\0"], []], array_map($keys, ['a*', 'a[', "a\0", '?']));

    $table->clear('a*');
    assertSame(['', '1', "a\0", 'a[b]', 'ab', 'b'], $keys());
    $table->setMany(array_fill_keys(array_map(fn (int $i) => "ab$i", range(1, 2500)), 1));
    assertSame(2501, count($keys('ab')));
    $table->clear('a');
    assertSame(['', '1', 'b'], $keys());
    assertThrows(ValueError::class, fn () => $table->keys(str_repeat('k', 4097)), '$prefix');
    assertThrows(ValueError::class, fn () => $table->clear(str_repeat('k', 4097)), '$prefix');

    $table->setMany(['n' => 1, 'zero' => 0.0, 'null' => null]);
    assertSame([false, false, true], array_map(fn ($it) => $table->compareAndDelete('n', $it), [2, '1', 1]));
    assertSame([false, false], [$table->has('n'), $table->compareAndDelete('n', null)]);
    assertSame([true, true], [$table->compareAndDelete('zero', -0.0), $table->compareAndDelete('null', null)]);
    assertTrue($table->compareAndDelete('b', new Loud()));
});

$dsn = shmDsn();
$limit = fn ($size) => (new RsSharedTable('t', $size, backend: $dsn))->stats()['limit'];
assertSame([64 << 20, 512 << 10, 1 << 20, 65536], array_map($limit, ['64M', '512 KiB', ' 1m ', '65536']));
foreach (['', 'much', '-1M', '1K', '64 M B', 0] as $bad) {
    assertThrows(ValueError::class, fn () => $limit($bad), '$size');
}

$table = new RsSharedTable('t', backend: $dsn);
$table->set('k', 1);
spawn(fn () => (new RsSharedTable('t', backend: $dsn))->getMany(['k', 'absent', 'gone']))->result();
$table->get('k');
assertSame([2, 2], [$table->stats()['hits'], $table->stats()['misses']]);
echo "ok\n";
?>
--EXPECT--
ok
