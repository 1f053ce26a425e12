--TEST--
Under php-fpm a lock excludes the CLI, and is free however the request ends
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$endings = [
    'return' => 'result',
    'exit' => '',
    'exception' => 'DomainException',
    'fatal error' => 'Cannot redeclare',
    'memory_limit' => 'Allowed memory size',
    'max_execution_time' => 'Maximum execution time',
];
$fpm = startFpm();

onEachBackend('lock', function (string $dsn) use ($fpm, $endings) {
    foreach ($endings as $ending => $trace) {
        $request = $fpm->request(function () use ($dsn) {
            // One that only the end of the request can free, and one whose native frames a fatal error jumps over.
            $GLOBALS['kept'] = new RsLock('kept', backend: $dsn);
            $GLOBALS['kept']->acquire(shared: true);
            (new RsLock('job', backend: $dsn))->synchronized(function () {
                say('held');
                match (hear()) {
                    'return' => null,
                    'exit' => exit(),
                    'exception' => set_exception_handler(null) && throw new DomainException(),
                    'fatal error' => eval('function strlen() {}'),
                    'memory_limit' => ini_set('memory_limit', '8M') && str_repeat('x', 1 << 24),
                    'max_execution_time' => set_time_limit(1) && eval('while (true);'),
                };
            });
        })->expect('held');
        assertSame([false, false], [canAcquire($dsn, 'job'), canAcquire($dsn, 'kept')]);

        assertContains($trace, $request->send($ending)->output());
        eventually(fn () => canAcquire($dsn, 'job') && canAcquire($dsn, 'kept'), "the locks after $ending");

        // It was the extension that freed them, not the worker's death, and the worker is still of use.
        $next = $fpm->request(fn () => canAcquire($dsn, 'job'));
        assertSame([$request->pid, true], [$next->pid, $next->result()], "the worker after $ending");
    }

    $cli = new RsLock('job', backend: $dsn);
    $cli->acquire();
    assertFalse($fpm->request(fn () => canAcquire($dsn, 'job'))->result());
});
echo "ok\n";
?>
--EXPECT--
ok
