--TEST--
Under php-fpm a job returns however its request ends, though the worker lives on
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$fpm = startFpm();

onEachBackend('queue lookup clear counts', function (string $dsn) use ($fpm) {
    $queue = new RsQueue('jobs', backend: $dsn);
    foreach (['return' => 'let go', 'exit' => 'let go', 'fatal error' => 'fatal error'] as $ending => $reason) {
        $ids = [$queue->push('in a variable'), $queue->push('in a handler')];
        $fpm->request(function () use ($dsn, $ending) {
            $queue = new RsQueue('jobs', backend: $dsn);
            $GLOBALS['job'] = $queue->pop(0);
            $GLOBALS['other'] = $ending === 'return' ? $queue->pop(0) : $queue->consume(
                fn () => $ending === 'exit' ? exit() : eval('function strlen() {}'),
            );
        })->output();
        eventually(fn () => $queue->counts()['running'] === 0, "the jobs to return after $ending");
        foreach ($ids as $id) {
            assertStatus($queue, $id, state: 'ready', attempts: 1);
            assertContains($reason, $queue->status($id)['error']);
        }
        assertSame(2, $queue->clear());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
