--TEST--
A namespace is private to its user or group, and root acts for a user only when asked to
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** What that user gets from trying the lock: true, false, or the message of the refusal. */
function tryAs(string $user, string $dsn, ?string $group = null): bool|string
{
    return spawn(function () use ($user, $group, $dsn) {
        becomeUser($user, $group);
        umask(0077);
        try {
            return canAcquire($dsn, 'job');
        } catch (RsBackendException $refusal) {
            return $refusal->getMessage();
        }
    })->result();
}

foreach (['shm', 'flock'] as $scheme) {
    $newDsn = fn () => "$scheme://" . tempPath('/dev/shm');

    $dsn = $newDsn();
    assertTrue(tryAs('www-data', $dsn));
    assertSame(0700, fileperms(folderOf($dsn)) & 0777);
    assertContains('group=', tryAs('nobody', $dsn));
    assertContains('user=www-data', tryAs('root', $dsn));
    assertTrue(tryAs('root', "$dsn?user=www-data"));
    assertContains('www-data', tryAs('nobody', "$dsn?user=www-data"));

    // A root cron job that comes first does not lock FPM out.
    $dsn = $newDsn();
    $cron = spawnHolder("$dsn?user=www-data", 'job');
    assertSame([false, false], [tryAs('www-data', $dsn), tryAs('www-data', "$dsn?user=www-data")]);
    $cron->kill();
    assertTrue(tryAs('www-data', $dsn));

    // Nor do the parents that it made on the way, whatever its umask.
    $dsn = $newDsn() . '/a/b?user=www-data';
    assertSame([true, true], [tryAs('root', $dsn), tryAs('www-data', $dsn)]);

    $dsn = $newDsn() . '?group=www-data';
    $holder = spawn(function () use ($dsn) {
        becomeUser('www-data');
        umask(0077);
        $lock = new RsLock('job', backend: $dsn);
        $lock->acquire();
        say('held');
        hear();
    })->expect('held');
    assertFalse(tryAs('nobody', $dsn, 'www-data'));
    assertContains('www-data', tryAs('nobody', $dsn));
    $holder->kill();
    assertTrue(tryAs('nobody', $dsn, 'www-data'), "after another user's death");

    $readOnly = tempFolder(0555);
    $refusal = tryAs('nobody', "$scheme://$readOnly/locks");
    assertContains($readOnly, $refusal);
    assertContains('Permission denied', $refusal);
}
echo "ok\n";
?>
--EXPECT--
ok
