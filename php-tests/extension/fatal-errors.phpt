--TEST--
After a fatal error, shutdown functions find holds and jobs standing, and then these end as crashed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue lock table', function (string $dsn) {
    // Redis cannot tell.
    $abandoned = str_starts_with($dsn, 'redis') ? null : true;
    foreach (['script', 'fiber'] as $place) {
        $queue = new RsQueue($place, backend: $dsn);
        $queue->push('payload', id: 'job');
        $child = spawn(function () use ($dsn, $place) {
            $queue = new RsQueue($place, backend: $dsn);
            $table = new RsSharedTable('t', backend: $dsn);
            register_shutdown_function(function () use ($dsn, $queue, $table) {
                $table->set('usable', new ArrayObject([1]));
                say(json_encode([
                    error_get_last()['type'],
                    $queue->status('job')['state'],
                    count(array_filter(rsipc_inspect($dsn)['locks'], fn ($lock) => $lock['holders'])),
                    $table->get('usable')[0],
                ]));
            });
            ini_set('display_errors', '0');
            $work = fn () => (new RsLock($place, backend: $dsn))->synchronized(
                fn () => $table->remember('k', fn () => $queue->consume(function () {
                    eval('class Fatal { function __sleep() { eval("function strlen() {}"); } }');
                    return new Fatal();
                })),
            );
            $place === 'fiber' ? (new Fiber($work))->start() : $work();
            say('went on');
        });
        assertSame(json_encode([E_COMPILE_ERROR, 'running', 2, 1]), $child->line());
        assertSame('', $child->output());

        assertStatus($queue, 'job', state: 'ready', attempts: 1);
        assertContains('fatal error', $queue->status('job')['error']);
        $lock = new RsLock($place, backend: $dsn);
        assertSame([true, $abandoned], [$lock->tryAcquire(), $lock->wasAbandoned()]);
        $lock->release();
    }

    // Wherever memory_limit strikes.
    (new RsSharedTable('t', backend: $dsn))->set('large', str_repeat('v', 500_000));
    foreach (['callback', 'get', 'hook'] as $where) {
        $queue = new RsQueue($where, backend: $dsn);
        $queue->push('payload', id: 'job');
        $child = spawn(function () use ($dsn, $where) {
            register_shutdown_function(fn () => say(error_get_last()['message']));
            ini_set('display_errors', '0');
            $table = new RsSharedTable('t', backend: $dsn);
            eval('class Greedy { function __serialize() { for (;;) $all[] = str_repeat("x", 1000); } }');
            $handler = function () use ($table, $where) {
                while (true) {
                    $all[] = match ($where) {
                        'callback' => str_repeat('x', 1000),
                        'get' => $table->get('large'),
                        'hook' => $table->set('k', new Greedy()),
                    };
                }
            };
            $queue = new RsQueue($where, backend: $dsn);
            (new RsLock($where, backend: $dsn))->synchronized(fn () => $queue->consume($handler));
        }, ['memory_limit' => '8M']);
        assertContains('Allowed memory size', $child->output());
        assertContains('fatal error', $queue->status('job')['error']);
        $lock = new RsLock($where, backend: $dsn);
        assertSame([true, $abandoned], [$lock->tryAcquire(), $lock->wasAbandoned()], "the lock, $where");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
