--TEST--
A value that cannot be stored is a clear error, and the old value stays
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function nested(int $depth, callable $wrap): mixed
{
    for ($value = null; $depth > 0; $depth--) {
        $value = $wrap($value);
    }
    return $value;
}

final class Unwilling
{
    public function __serialize(): array
    {
        throw new LogicException('not me');
    }
}

ini_set('memory_limit', '512M');
$inArray = fn ($value) => [$value];
$inObject = fn ($value) => (object) ['next' => $value];
$inHook = fn ($value) => SplFixedArray::fromArray([$value]);

onEachBackend('table', function (string $dsn) use ($inArray, $inObject, $inHook) {
    $table = new RsSharedTable('t', backend: $dsn);
    $table->set('k', 'old');
    $refused = [
        [fn () => 1, Exception::class, 'Closure'],
        [['row' => [fn () => 1]], Exception::class, 'Closure'],
        [$table, Exception::class, 'RsSharedTable'],
        [new Unwilling(), LogicException::class, 'not me'],
        [STDIN, ValueError::class, 'resource'],
        [[(object) ['file' => STDIN]], ValueError::class, 'resource'],
        [nested(1025, $inArray), ValueError::class, 'at most 1024 levels'],
        [nested(1025, $inObject), ValueError::class, 'at most 1024 levels'],
        [nested(1025, $inHook), ValueError::class, 'at most 1024 levels'],
        [str_repeat('x', 64 << 20), ValueError::class, 'too large'],
    ];
    foreach ($refused as [$value, $class, $cause]) {
        assertThrows($class, fn () => $table->set('k', $value), $cause);
        assertThrows($class, fn () => $table->add('new', $value), $cause);
        assertThrows($class, fn () => $table->setMany(['k' => 'changed', 'new' => $value]), $cause);
        assertThrows($class, fn () => $table->compareAndSet('k', 'old', $value), $cause);
        assertThrows($class, fn () => $table->update('k', fn () => $value), $cause);
        assertThrows($class, fn () => $table->remember('new', fn () => $value), $cause);
        assertSame(['k' => 'old'], iterator_to_array($table));
    }

    // The deepest values fit the smallest stack that PHP gives.
    $fiber = new Fiber(function () use ($table, $inArray, $inObject) {
        foreach ([nested(1024, $inArray), nested(1024, $inObject)] as $deepest) {
            $table->set('deep', $deepest);
            assertTrue(serialize($deepest) === serialize($table->get('deep')));
        }
    });
    $fiber->start();
});

$table = new RsSharedTable('t', backend: shmDsn());

// Deep enough to overflow the stack in serialize().
$chain = nested(100_000, $inObject);
assertThrows(ValueError::class, fn () => $table->set('k', $chain), 'Argument #2 ($value) is too deep');
while ($chain !== null) {
    $chain = $chain->next;
}

// Small in memory, and a terabyte when written out.
$doubled = array_fill(0, 1000, array_fill(0, 1000, str_repeat('x', 1 << 20)));
assertThrows(ValueError::class, fn () => $table->set('k', $doubled), 'too large');
assertThrows(ValueError::class, fn () => $table->set('k', [new stdClass(), $doubled]), 'too large');

$table = new RsSharedTable('limited', '16M', backend: shmDsn());
$largest = $table->stats()['maxValueSize'];
assertBetween(510_000, 16 << 20, $largest);
$table->set('k', $fits = str_repeat('x', $largest - 8));
assertThrows(RsFullException::class, fn () => $table->set('k', str_repeat('y', $largest)), "$largest");
assertTrue($fits === $table->get('k'));
echo "ok\n";
?>
--EXPECT--
ok
