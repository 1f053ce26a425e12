--TEST--
No depth of a value overflows the stack, whatever hides it and however small the stack is
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// PHP itself recurses when it frees a chain, so this keeps every link, and frees them from the top.
function withChain(int $length, Closure $link, Closure $use): void
{
    for ($links = [null]; $length > 0; $length--) {
        $links[] = $link(end($links));
    }
    $use(end($links));
    while ($links) {
        array_pop($links);
    }
}

final class Hooked
{
    public function __construct(public mixed $next)
    {
    }

    public function __serialize(): array
    {
        return ['next' => $this->next];
    }
}

final class Sleeping
{
    public function __construct(public mixed $next)
    {
    }

    public function __sleep(): array
    {
        return ['next'];
    }
}

final class Endless
{
    public function __serialize(): array
    {
        return [new self()];
    }
}

error_reporting(E_ALL & ~E_DEPRECATED);
eval('final class Custom implements Serializable {
    public function __construct(public mixed $next) {}
    public function serialize() { return serialize($this->next); }
    public function unserialize($text) { $this->next = unserialize($text); }
}');

function inSmallFiber(Closure $work): mixed
{
    ini_set('fiber.stack_size', '96K');
    $fiber = new Fiber($work);
    $fiber->start();
    return $fiber->getReturn();
}

$table = new RsSharedTable('t', backend: shmDsn());
$refuses = function (mixed $value) use ($table) {
    $set = fn () => assertThrows(ValueError::class, fn () => $table->set('k', $value), 'at most 1024 levels');
    $set();
    inSmallFiber($set);
};

// Each with the longest chain that is allowed.
$kinds = [
    [1024, fn ($next) => [$next]],
    [1024, fn ($next) => ['next' => $next]],
    [1024, fn ($next) => (object) ['next' => $next]],
    [512, fn ($next) => new ArrayObject([$next])],
    [1024, fn ($next) => new Hooked($next)],
    [1024, fn ($next) => new Sleeping($next)],
    [1024, fn ($next) => new Custom($next)],
];
foreach ($kinds as [$longest, $link]) {
    withChain($longest, $link, function ($deepest) use ($table) {
        $read = inSmallFiber(function () use ($table, $deepest) {
            $table->set('k', $deepest);
            return $table->get('k');
        });
        assertTrue(serialize($deepest) === serialize($read));
    });
    foreach ([$longest + 1, 3000, 20_000] as $length) {
        withChain($length, $link, $refuses);
    }
}
$refuses(new Endless());
withChain(20_000, fn ($next) => (object) ['next' => $next], function ($plain) use ($refuses) {
    array_map($refuses, [new Hooked($plain), new Sleeping($plain), new Custom($plain)]);
});

// To reach a field, increment() passes over those before it.
withChain(1023, fn ($next) => [$next], fn ($deep) => $table->set('row', ['deep' => $deep, 'n' => 1]));
assertSame(2, inSmallFiber(fn () => $table->increment('row', field: 'n')));

// A class that stores one level, and reads without end.
eval('final class Unfolding implements Serializable {
    public function serialize() { return ""; }
    public function unserialize($text) { unserialize(\'C:9:"Unfolding":0:{}\'); }
}');
$table->set('k', new Unfolding());
inSmallFiber(fn () => assertThrows(RsBackendException::class, fn () => $table->get('k'), 'nests too deep'));
echo "ok\n";
?>
--EXPECT--
ok
