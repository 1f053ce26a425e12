--TEST--
The read cache is never stale, counts as reads do, and makes objects afresh
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $serve = function () use ($dsn) {
        $table = new RsSharedTable('t', backend: $dsn);
        while ($order = hear()) {
            [$method, $arguments] = json_decode($order, true);
            $table->$method(...$arguments);
            say('done');
        }
    };
    $other = str_starts_with($dsn, 'memory:') ? null : spawn($serve);
    $change = fn (string $method, mixed ...$arguments) => $other
        ? $other->send(json_encode([$method, $arguments]))->expect('done')
        : (new RsSharedTable('t', backend: $dsn))->$method(...$arguments);

    $old = ['rows' => rowsOf(1), 'n' => 1];
    $new = ['rows' => rowsOf(2), 'n' => 1];
    $changes = [
        [[['set', 'key', $new]], $new],
        // The third value lies where the first did, and is as long.
        [[['set', 'key', $old], ['set', 'key', $new]], $new],
        [[['setMany', ['key' => $new]]], $new],
        [[['set', 'key', 'short']], 'short'],
        [[['compareAndSet', 'key', $old, $new]], $new],
        [[['increment', 'key', 1, null, 'n']], array_replace($old, ['n' => 2])],
        [[['delete', 'key']], null],
        [[['pull', 'key']], null],
        [[['delete', 'key'], ['add', 'key', $new]], $new],
        [[['clear', 'k']], null],
        [[['clear']], null],
        [[['clear'], ['set', 'key', $new]], $new],
        [[['destroy'], ['set', 'key', $new]], $new],
    ];
    foreach ($changes as [$steps, $expected]) {
        $table->set('key', $old);
        $held = keptValue($table, 'key');
        array_map(fn (array $step) => $change(...$step), $steps);
        assertSame($expected, $table->get('key'), json_encode(array_column($steps, 0)));
        assertSame($old, $held);
    }

    $table->setMany(['key' => $old, 'other' => $new]);
    keptValue($table, 'key');
    keptValue($table, 'other');
    assertSame(['key' => $old, 'other' => $new], $table->getMany(['key', 'absent', 'other']));
    assertSame('immutable', originOf($table->getMany(['key'])));
    assertSame('immutable', originOf($table->remember('key', fn () => fail('it is there'))));
    assertSame(null, (new RsSharedTable('another', backend: $dsn))->get('key'));
    $change('touch', 'key', 0.001);
    eventually(fn () => !$table->has('key'), 'the key to expire');
    assertSame([null, [], 7], [$table->get('key'), $table->getMany(['key']), $table->remember('key', fn () => 7)]);

    $table->set('objects', [new ArrayObject(), rowsOf(1)]);
    $read = array_map(fn () => $table->get('objects')[0], range(1, 20));
    assertSame(20, count(array_unique(array_map(spl_object_id(...), $read))));
    $strict = new RsSharedTable('t', allowedClasses: false, backend: $dsn);
    assertTrue($strict->get('objects')[0] instanceof __PHP_Incomplete_Class);

    $table->set('nan', [NAN, rowsOf(1)]);
    $read = array_map(fn () => $table->get('nan'), range(1, 6));
    assertFalse($read[4] === $read[5], 'NAN is not itself');
});

$dsn = shmDsn();
$table = new RsSharedTable('t', '256K', evict: true, backend: $dsn);
$page = str_repeat('é', 8000);
$table->setMany(['page' => $page, 'cold' => rowsOf(1), 'hot' => rowsOf(2)]);
assertSame($page, keptValue($table, 'page'));
$table->set('page', strrev($page));
assertSame(strrev($page), $table->get('page'));
assertSame(false, preg_match('/x/u', keptValue($table, 'page')), 'a match in what is no UTF-8');

// An entry expires unchanged.
$table->set('brief', rowsOf(1), 0.3);
eventually(fn () => array_map($table->get(...), array_fill(0, 5, 'brief'))[4] === null, 'the key to expire');

keptValue($table, 'cold');
keptValue($table, 'hot');
$before = $table->stats();
$table->get('hot');
$table->getMany(['hot', 'absent']);
$table->remember('hot', fn () => null);
$after = $table->stats();
assertSame([3, 1], [$after['hits'] - $before['hits'], $after['misses'] - $before['misses']]);
for ($i = 0; $table->has('cold'); $i++) {
    $table->set("filler $i", str_repeat('x', 500));
    $table->get("filler $i");
    assertSame('immutable', originOf($table->get('hot') ?? fail('reads did not protect the entry')));
}
assertSame(null, $table->get('cold'));

// A child starts with what its parent kept, and its writes are not taken for the parent's.
$table = new RsSharedTable('forked', backend: $dsn);
$table->set('key', rowsOf(1));
$held = keptValue($table, 'key');
if (($child = pcntl_fork()) === 0) {
    $inherited = $table->get('key');
    $table->set('key', rowsOf($inherited === rowsOf(1) && originOf($inherited) === 'immutable' ? 2 : 'wrong'));
    posix_kill(getmypid(), SIGKILL);
}
pcntl_waitpid($child, $status);
assertSame([rowsOf(1), rowsOf(2)], [$held, keptValue($table, 'key')]);
echo "ok\n";
?>
--EXPECT--
ok
