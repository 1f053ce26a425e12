--TEST--
The manual's hook for Revolt lets twenty waits run side by side
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

if (!stream_resolve_include_path('Revolt/EventLoop/autoload.php')) {
    exit('skip needs Revolt, which the stage php85 has');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

require 'Revolt/EventLoop/autoload.php';

preg_match('~^// Revolt.*?(?=^```)~ms', file_get_contents(__DIR__ . '/../../docs/locks.md'), $hook);
eval($hook[0]);

$dsn = shmDsn();
spawnHolder($dsn, 'job');
$events = [];
foreach (range(1, 20) as $task) {
    Revolt\EventLoop::queue(function () use ($dsn, &$events) {
        $lock = new RsLock('job', backend: $dsn);
        $events[] = 'waits';
        $events[] = $lock->tryAcquire(0.5);
    });
}
Revolt\EventLoop::run();
assertSame([...array_fill(0, 20, 'waits'), ...array_fill(0, 20, false)], $events);
echo "ok\n";
?>
--EXPECT--
ok
