--TEST--
allowedClasses decides which objects any read may create
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

final class Trap
{
    public function __wakeup(): void
    {
        fail('a class that is not allowed was woken');
    }
}

onEachBackend('table', function (string $dsn) {
    $writer = new RsSharedTable('t', backend: $dsn);
    $reads = [
        fn (RsSharedTable $table) => $table->get('k'),
        fn (RsSharedTable $table) => $table->getMany(['k'])['k'],
        fn (RsSharedTable $table) => $table->pull('k'),
        fn (RsSharedTable $table) => $table->update('k', fn ($value) => $value),
        fn (RsSharedTable $table) => $table->remember('k', fn () => null),
        fn (RsSharedTable $table) => iterator_to_array($table)['k'],
    ];
    $incomplete = __PHP_Incomplete_Class::class;
    $cases = [[false, $incomplete], [[], $incomplete], [['STDCLASS'], 'stdClass'], [['\stdClass'], 'stdClass']];
    foreach ($cases as [$allowed, $expected]) {
        foreach ($reads as $read) {
            $writer->set('k', [new stdClass(), new Trap()]);
            $objects = $read(new RsSharedTable('t', allowedClasses: $allowed, backend: $dsn));
            assertSame([$expected, $incomplete], array_map(get_class(...), $objects));
        }
    }

    $open = fn (mixed $allowed) => new RsSharedTable('t', allowedClasses: $allowed, backend: $dsn);
    assertThrows(TypeError::class, fn () => $open([1]), '$allowedClasses', 'class names');
    assertThrows(TypeError::class, fn () => $open(new stdClass()), '$allowedClasses', 'array|bool');
    // Coerced to a bool, the name of one class would allow them all.
    assertThrows(TypeError::class, fn () => $open(stdClass::class), '$allowedClasses', 'array|bool');
});
echo "ok\n";
?>
--EXPECT--
ok
