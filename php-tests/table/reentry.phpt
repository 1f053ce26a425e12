--TEST--
Hooks, callbacks and destructors may use the table that runs them, and nothing leaks
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

final class Meddler
{
    public static RsSharedTable $table;
    public mixed $read = null;

    public function __serialize(): array
    {
        self::$table->set('inner', str_repeat('i', 5000));
        return [];
    }

    public function __unserialize(array $data): void
    {
        $this->read = strlen(self::$table->get('inner'));
    }

    public function __destruct()
    {
        self::$table->increment('destroyed');
    }
}

$table = Meddler::$table = new RsSharedTable('t', backend: shmDsn());
$table->setMany(['before' => 'b', 'k' => [new Meddler(), 'tail'], 'after' => 'a']);
foreach ([$table->getMany(['before', 'k', 'after']), iterator_to_array($table)] as $all) {
    assertSame(['b', 5000, 'tail', 'a'], [$all['before'], $all['k'][0]->read, $all['k'][1], $all['after']]);
}
assertSame(5000, $table->update('k', fn (array $value) => $value[0]->read));
$destroyed = $table->get('destroyed');
unset($all);
assertSame($destroyed + 1, $table->get('destroyed'));

// Two fibers are inside the table at once.
$fibers = [];
foreach (['one', 'two'] as $key) {
    $fibers[$key] = new Fiber(fn () => $table->remember($key, fn () => Fiber::suspend()));
    $fibers[$key]->start();
}
array_map(fn (Fiber $fiber, string $value) => $fiber->resume($value), $fibers, ['first', 'second']);
assertSame(['one' => 'first', 'two' => 'second'], $table->getMany(['one', 'two']));

$dsn = shmDsn();
$round = function () use ($dsn) {
    $table = new RsSharedTable('t', allowedClasses: [stdClass::class], backend: $dsn);
    $table->setMany(['row' => ['id' => 1, 'tags' => ['a']], 5 => (object) ['a' => str_repeat('x', 500)]]);
    $table->getMany(['row', 5, 5]);
    $table->get('absent', [random_bytes(10)]);
    $table->update('row', fn (array $row) => $row + ['more' => random_bytes(10)]);
    $table->remember('memo', fn () => [random_bytes(10)]);
    $table->pull('memo');
    $table->stats();
    $table->getIterator()->current();
    assertThrows(Exception::class, fn () => $table->set('k', [str_repeat('x', 500), fn () => 1]));
};
array_map($round, range(1, 100));
[$php, $private] = [memory_get_usage(), privateMemory()];
for ($i = 0; $i < 2000; $i++) {
    $round();
}
assertBetween(-INF, 4096, memory_get_usage() - $php, "growth of PHP's heap");
assertBetween(-INF, 256 << 10, privateMemory() - $private, 'growth of the process');
echo "ok\n";
?>
--EXPECT--
ok
