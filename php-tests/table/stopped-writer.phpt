--TEST--
Behind a writer that is stopped in mid-write, reads go on and other writes time out with nothing changed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', backend: "$dsn?timeout=0.05");
$table->setMany(['mine' => 0, 'large' => '']);
$writer = spawn(function () use ($dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $value = str_repeat('x', 1 << 20);
    $table->set('large', $value);
    say('writing');
    while (true) {
        $table->set('large', $value);
    }
})->expect('writing');

$stored = 0;
eventually(function () use ($writer, $table, &$stored) {
    $writer->stop();
    try {
        $stored = $table->increment('mine');
    } catch (RsTimeoutException) {
        return true;
    }
    $writer->resume();
    return false;
}, 'the writer to be stopped in mid-write');

foreach ([fn () => $table->set('mine', -1), fn () => $table->delete('mine'), fn () => $table->clear()] as $write) {
    $start = now();
    assertThrows(RsTimeoutException::class, $write, 'stopped', 'Nothing was changed');
    assertBetween(0.05, INF, now() - $start, 'seconds waited');
}
assertSame([$stored, 1 << 20], [$table->get('mine'), strlen($table->get('large'))]);
assertSame([2, 2, 2], [count($table), iterator_count($table), rsipc_inspect($dsn)['tables'][0]['entries']]);

// One that waits runs its signal handlers, and goes on when the writer dies.
$waiter = spawn(function () use ($dsn) {
    pcntl_async_signals(true);
    pcntl_signal(SIGUSR1, fn () => say('handled'));
    $table = new RsSharedTable('t', backend: "$dsn?timeout=" . PATIENCE);
    say('waiting');
    return $table->increment('mine');
})->expect('waiting')->awaitSleep();
$waiter->signal(SIGUSR1)->expect('handled');
$writer->kill();
assertSame($stored + 1, $waiter->result());
echo "ok\n";
?>
--EXPECT--
ok
