--TEST--
A request that lacks a session's lock never writes it, and errors name their cause
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('lock table force', function (string $dsn) {
    $name = 'php-session:' . sessionKey('visitor');
    $holder = spawn(function () {
        startSession('visitor');
        $_SESSION['count'] = 1;
        session_write_close();

        startSession('visitor');
        $_SESSION['count'] = 2;
        if (($child = pcntl_fork()) === 0) {
            exit;
        }
        pcntl_waitpid($child, $status);
        say($status);
        hear();
        assertThrows(RsLockLostException::class, session_write_close(...), 'not saved');
    }, sessionSettings($dsn))->expect('0');

    $waiter = spawn(function () {
        pcntl_async_signals(true);
        pcntl_signal(SIGUSR1, fn () => str_repeat('x', 1 << 30));
        startSession('visitor');
    }, sessionSettings($dsn) + ['memory_limit' => '64M']);
    awaitWaiters($dsn, $name, 1);
    $lock = new RsLock($name, backend: $dsn);
    assertContains('Allowed memory size', $waiter->signal(SIGUSR1)->output());

    assertTrue($lock->forceRelease());
    $holder->send()->result();
    assertSame('count|i:1;', storedSession($dsn, 'visitor'));
});

$failure = function (string $dsn, string $class, string $mention) {
    return spawn(function () use ($class, $mention) {
        $thrown = assertThrows($class, fn () => startSession('visitor'), $mention);
        assertFalse(str_contains($thrown->getMessage(), 'secret'));
        assertSame(PHP_SESSION_NONE, session_status());
    }, ['session.use_strict_mode' => '1'] + sessionSettings($dsn))->result();
};
$failure('nosuch://:secret@name', ValueError::class, 'session.save_path is not a valid DSN');
$failure(flockDsn(), RsUnsupportedException::class, 'flock://');
$failure('redis+unix://:secret@' . tempPath(), RsBackendException::class, 'connect');

foreach (['', '/var/lib/php/sessions'] as $path) {
    $dsn = shmDsn();
    spawn(function () {
        $_SESSION['id'] = session_id();
    }, ['rsipc.backend' => $dsn, 'session.auto_start' => '1'] + sessionSettings($path))->wait();
    assertContains('id|', array_values(iterator_to_array(new RsSharedTable('php-sessions', backend: $dsn)))[0]);
}
echo "ok\n";
?>
--EXPECT--
ok
