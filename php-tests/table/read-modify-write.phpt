--TEST--
increment, compareAndSet and update change a value only as they should
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);

    assertSame([1, -4, -3.5], [$table->increment('n'), $table->increment('n', -5), $table->increment('n', 0.5)]);
    $table->set('n', PHP_INT_MAX - 1);
    assertSame(PHP_INT_MAX, $table->increment('n'));
    assertThrows(ArithmeticError::class, fn () => $table->increment('n'), 'overflow');
    assertThrows(TypeError::class, fn () => $table->increment('n', field: 'x'), 'an int, not an array');
    assertSame(PHP_INT_MAX, $table->get('n'));
    $table->set('n', '1');
    assertThrows(TypeError::class, fn () => $table->increment('n'), 'a string, not a number');

    foreach (['ann', new DateTimeImmutable('2020-02-29')] as $other) {
        $table->set('row', ['other' => $other, 'hits' => 1, 7 => 0.5]);
        assertSame(3, $table->increment('row', 2, field: 'hits'));
        assertSame(1e20, $table->increment('row', 1e20, field: '7'));
        assertSame(1, $table->increment('row', field: 'new'));
        assertThrows(TypeError::class, fn () => $table->increment('row', field: 'other'), 'not a number');
        assertTrue($table->compareAndSet('row', ['other' => $other, 'hits' => 3, 7 => 1e20, 'new' => 1], null));
    }

    assertFalse($table->compareAndSet('absent', null, 1));
    $alike = [[0.0, -0.0], [[1, 'a' => [2]], [1, 'a' => [2]]], [(object) ['a' => 1], (object) ['a' => 1]]];
    $unlike = [[1, 1.0], [1, '1'], [NAN, NAN], [['a' => 1, 'b' => 2], ['b' => 2, 'a' => 1]], [null, false]];
    foreach ([[true, $alike], [false, $unlike]] as [$isReplaced, $pairs]) {
        foreach ($pairs as [$stored, $expected]) {
            $table->set('k', $stored);
            assertSame($isReplaced, $table->compareAndSet('k', $expected, 'new'), var_export($stored, true));
            assertSame($isReplaced, $table->get('k') === 'new');
        }
    }

    assertSame([null], $table->update('list', fn ($current) => [$current]));
    assertThrows(LogicException::class, fn () => $table->update('list', fn () => throw new LogicException()));
    assertSame([null], $table->get('list'));

    // The callback holds no lock, and runs again when its input has gone stale.
    $seen = [];
    $table->set('n', 1);
    assertSame(11, $table->update('n', function (int $n) use ($dsn, &$seen) {
        $seen[] = $n;
        spawn(fn () => (new RsSharedTable('t', backend: $dsn))->set('n', 10))->result();
        return $n + 1;
    }));
    assertSame([1, 10], $seen);
});
echo "ok\n";
?>
--EXPECT--
ok
