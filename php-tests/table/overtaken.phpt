--TEST--
update() ends when every try is overtaken, and slow updates of one key take turns
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $hasty = str_contains($dsn, '?') ? preg_replace('/timeout=\d+/', 'timeout=1', $dsn) : "$dsn?timeout=0.1";
    $table = new RsSharedTable('t', backend: $hasty);
    $runs = 0;
    $overtaken = function () use ($table, &$runs) {
        $table->set('key', ++$runs);
        return $runs < 500 ? 'never stored' : fail('update() does not give up');
    };
    assertThrows(RsTimeoutException::class, fn () => $table->update('key', $overtaken), '"key"', 'Nothing was changed');
    assertSame($runs, $table->get('key'));

    // After a few conflicts an update holds the key's lock, and another that conflicts waits for that.
    $dsn = str_contains($dsn, '?') ? $dsn : "$dsn?timeout=" . PATIENCE;
    $update = function () use ($dsn) {
        $table = new RsSharedTable('t', backend: $dsn);
        return $table->update('list', function (?array $list) use ($dsn, $table) {
            if (!in_array(getmypid(), array_column(rsipc_inspect($dsn)['locks'][0]['holders'] ?? [], 'pid'))) {
                $table->set('list', ['noise' => random_bytes(8)] + ($list ?? []));
                return null;
            }
            say('my turn');
            return [...$list, hear()];
        });
    };
    $first = spawn($update)->expect('my turn');
    $second = spawn($update);
    eventually(fn () => rsipc_inspect($dsn)['locks'][0]['waiters'] === 1, 'the second update to queue');
    $first->send('stale')->expect('my turn')->send('first')->result();
    assertSame(['first', 'second'], array_slice($second->expect('my turn')->send('second')->result(), 1));
});
echo "ok\n";
?>
--EXPECT--
ok
