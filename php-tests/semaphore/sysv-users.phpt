--TEST--
A sysv:// semaphore is private to its user or group
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function tryAs(string $user, string $dsn, ?string $group = null): bool|string
{
    return spawn(function () use ($user, $group, $dsn) {
        becomeUser($user, $group);
        $semaphore = new RsSemaphore('pool', backend: $dsn);
        try {
            return $semaphore->tryAcquire();
        } catch (RsBackendException $refusal) {
            return $refusal->getMessage();
        }
    })->result();
}

$dsn = sysvDsn();
$cron = spawnPermitHolder("$dsn?user=www-data", 'pool', 1);
assertFalse(tryAs('www-data', $dsn));
assertContains('group=', tryAs('nobody', $dsn));
assertContains('user=www-data', tryAs('root', $dsn));
$cron->kill();
assertTrue(tryAs('www-data', $dsn));

$dsn = sysvDsn() . '?group=www-data';
$holder = spawnPermitHolder($dsn, 'pool', 1);
assertFalse(tryAs('nobody', $dsn, 'www-data'));
assertContains('www-data', tryAs('nobody', $dsn));
$holder->kill();
assertTrue(tryAs('nobody', $dsn, 'www-data'));
echo "ok\n";
?>
--EXPECT--
ok
