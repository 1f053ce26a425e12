--TEST--
Values come back with their types and bytes, and objects as unserialize() gives them
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

enum Suit: string
{
    case Hearts = 'H';
}

final class Sleeper
{
    public string $kept = 'kept';
    public mixed $left = null;
    public bool $woke = false;

    public function __sleep(): array
    {
        return ['kept'];
    }

    public function __wakeup(): void
    {
        $this->woke = true;
    }
}

final class Custom
{
    public function __construct(public int $n)
    {
    }

    public function __serialize(): array
    {
        return ['double' => 2 * $this->n];
    }

    public function __unserialize(array $data): void
    {
        $this->n = $data['double'] + 1;
    }
}

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $roundTrip = function (mixed $value) use ($table) {
        $table->set('k', $value);
        return $table->get('k');
    };

    $holed = [1, 2, 3];
    unset($holed[1]);
    $rehashed = ['x' => 0, 'a', 'b'];
    unset($rehashed['x']);
    $plain = [
        null, true, false, 0, -1, PHP_INT_MAX, PHP_INT_MIN, 1.0, -0.0, 0.1 + 0.2, INF, NAN, PHP_FLOAT_MIN,
        '', '1', 'b:0;', "\0\xff", str_repeat('x', 127), str_repeat('x', 128), random_bytes(500_000),
        [], [[]], $holed, $rehashed, [1 => 'b', 0 => 'a'], range(1, 1000), Suit::Hearts,
        ['' => 1, '07' => 2, -5 => 3, PHP_INT_MIN => 4, str_repeat('k', 200) => ['deep' => [1.5]]],
    ];
    foreach ([...$plain, array_slice($plain, 0, -2), $plain] as $value) {
        assertTrue(serialize($value) === serialize($roundTrip($value)), get_debug_type($value));
    }

    // More keys than are shared between arrays, and some that differ in only one byte.
    $wide = array_flip(array_map(fn (int $n) => sprintf('a%04d-----z', $n), range(0, 999)));
    assertSame([$wide, $wide], $roundTrip([$wide, $wide]));

    // What comes back is an ordinary array of the caller's own.
    foreach ([[], [1, 2], ['a' => 1, 5 => 2]] as $array) {
        $copy = $roundTrip($array);
        $copy[] = $array[] = 'next';
        assertSame($array, $copy);
    }

    $shared = ['a' => 1];
    $shared['b'] = &$shared['a'];
    $copy = $roundTrip($shared);
    $copy['a'] = 2;
    assertSame([2, 1], [$copy['b'], $shared['b']]);

    $recursive = ['name' => 'loop'];
    $recursive['self'] = &$recursive;
    assertSame(serialize(unserialize(serialize($recursive))), serialize($roundTrip($recursive)));

    // A reference to a variable outside the value is only a value.
    $outside = 1;
    assertSame(['n' => 1], $roundTrip(['n' => &$outside]));
    assertTrue($table->compareAndSet('k', ['n' => 1], 0));

    $node = new stdClass();
    $node->self = $node;
    [$first, $second] = $roundTrip([$node, $node]);
    assertTrue($first === $second && $first->self === $first && $first !== $node);

    $sleeper = new Sleeper();
    $sleeper->left = [STDIN, fn () => 1];
    assertSame(['kept' => 'kept', 'left' => null, 'woke' => true], (array) $roundTrip($sleeper));
    assertSame(7, $roundTrip(new Custom(3))->n);
    assertSame('2020-02-29', $roundTrip(new DateTimeImmutable('2020-02-29'))->format('Y-m-d'));
});
echo "ok\n";
?>
--EXPECT--
ok
