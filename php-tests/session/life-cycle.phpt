--TEST--
Sessions have strict mode, lazy writes, expiry, new ids and destruction
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// PHP changes no session setting once output has been sent, so that is buffered.
onEachBackend('lock table', function (string $dsn) {
    spawn(function () use ($dsn) {
        $table = new RsSharedTable('php-sessions', backend: $dsn);
        $isLocked = fn (string $id) => !canAcquire($dsn, 'php-session:' . sessionKey($id));

        startSession('chosen', ['use_strict_mode' => 1, 'gc_maxlifetime' => 1000]);
        $id = session_id();
        assertSame([false, null], [$id === 'chosen', storedSession($dsn, 'chosen')], 'an id from the visitor');
        assertSame([true, ''], [$isLocked($id), storedSession($dsn, $id)]);
        $_SESSION['name'] = $name = random_bytes(100_000);
        session_write_close();
        assertFalse($isLocked($id));
        assertBetween(900, 1000, $table->ttl(sessionKey($id)));

        startSession($id, ['gc_maxlifetime' => 5000]);
        assertSame([$id, ['name' => $name]], [session_id(), $_SESSION]);
        $table->set(sessionKey($id), 'mark|i:1;', ttl: 600);
        session_write_close();
        assertSame('mark|i:1;', storedSession($dsn, $id), 'an unchanged session is not written');
        assertBetween(4900, 5000, $table->ttl(sessionKey($id)));

        startSession($id);
        $table->delete(sessionKey($id));
        session_write_close();
        assertSame('mark|i:1;', storedSession($dsn, $id), 'a session that expired during its request');

        startSession($id);
        $_SESSION['mark'] = 2;
        session_reset();
        assertSame([['mark' => 1], true], [$_SESSION, $isLocked($id)]);
        session_regenerate_id(true);
        $new = session_id();
        assertSame([null, false, true], [storedSession($dsn, $id), $isLocked($id), $isLocked($new)]);
        rsipc_end_request();
        assertSame([PHP_SESSION_NONE, 'mark|i:1;'], [session_status(), storedSession($dsn, $new)]);

        startSession($new);
        assertSame([0, true], [session_gc(), session_destroy()]);
        assertSame([null, false], [storedSession($dsn, $new), $isLocked($new)]);

        // As Symfony and others wrap the handler that php.ini names.
        session_set_save_handler(new SessionHandler(), false);
        startSession('brief', ['use_strict_mode' => 0, 'gc_maxlifetime' => 1]);
        $_SESSION['mark'] = 3;
        session_write_close();
        eventually(fn () => storedSession($dsn, 'brief') === null, 'the session to expire');
    }, sessionSettings($dsn) + ['output_buffering' => '1000000', 'implicit_flush' => '0'])->result();
});
echo "ok\n";
?>
--EXPECT--
ok
