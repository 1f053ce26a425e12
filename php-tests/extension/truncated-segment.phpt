--TEST--
A truncated segment is an exception, in a forked child too, and any other SIGBUS still goes where it went
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach ([0, 4096] as $length) {
    $dsn = shmDsn();
    $table = new RsSharedTable('t', 1 << 20, backend: $dsn);
    $queue = new RsQueue('q', backend: $dsn);
    $atomic = new RsAtomic('n', 5, $dsn);
    $table->set('key', $value = str_repeat('v', 20_000));
    $id = $queue->push($value);
    $calls = [
        fn () => $table->get('key'),
        fn () => $table->set('key', $value),
        fn () => $queue->status($id),
        fn () => $queue->push($value),
        ...($length === 0 ? [$atomic->add(...)] : []),
    ];
    foreach (glob(folderOf($dsn) . '/*') as $file) {
        ftruncate(fopen($file, 'r+'), $length);
    }
    $child = pcntl_fork();
    foreach ($calls as $call) {
        assertThrows(RsBackendException::class, $call, folderOf($dsn), 'afresh');
    }
    if ($child === 0) {
        exit(0);
    }
    pcntl_waitpid($child, $status);
    assertSame(0, $status);
}

$dsn = shmDsn();
assertTrue(spawn(function () use ($dsn) {
    $wasCalled = false;
    pcntl_signal(SIGBUS, function () use (&$wasCalled) {
        $wasCalled = true;
    });
    new RsAtomic('n', backend: $dsn);
    posix_kill(getmypid(), SIGBUS);
    pcntl_signal_dispatch();
    return $wasCalled;
})->result());

if (($child = pcntl_fork()) === 0) {
    posix_setrlimit(POSIX_RLIMIT_CORE, 0, 0);
    posix_kill(getmypid(), SIGBUS);
    exit(0);
}
pcntl_waitpid($child, $status);
assertSame(SIGBUS, pcntl_wtermsig($status));
echo "ok\n";
?>
--EXPECT--
ok
