--TEST--
Deleting a lock's file or set under its holder, as systemd's RemoveIPC does, gives no second holder
--FILE--
<?php

use RsIpc\Tests\Child;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', '/dev/null');

function isFree(string $dsn, string $name, float $timeout = 0): bool
{
    $mutex = str_starts_with($dsn, 'sysv') ? new RsSemaphore($name, backend: $dsn) : new RsLock($name, backend: $dsn);
    return $mutex->tryAcquire($timeout);
}

/** Holds, and does not call rsipc again before send(). Then it notices, and after another it releases. */
function holder(string $dsn, string $name, string $log = '/dev/null', array $options = []): Child
{
    return spawn(function () use ($dsn, $name, $options) {
        $class = str_starts_with($dsn, 'sysv') ? RsSemaphore::class : RsLock::class;
        $mutex = new $class($name, ...$options, backend: $dsn);
        $mutex->acquire();
        // A child of the holder must neither end its marks nor keep them.
        if (($child = pcntl_fork()) === 0) {
            exit(0);
        }
        pcntl_waitpid($child, $status);
        say('held');
        hear();
        eventually(fn () => !$mutex->isHeld(), 'the loss to be noticed');
        say('noticed');
        hear();
        say(var_export($mutex->release(), true));
        hear();
    }, ['error_log' => $log])->expect('held');
}

$named = 'shm://' . uniqueName();
defer(fn () => remove('/dev/shm/rsipc-' . substr($named, 6)));
$nested = tempPath('/dev/shm');
$flock = tempPath('/dev/shm');
$sysv = sysvDsn();
$key = sysvKey();
$removals = [
    $named => fn () => remove('/dev/shm/rsipc-' . substr($named, 6)),
    "shm://$nested/a/b" => fn () => remove($nested),
    "flock://$flock/a" => fn () => remove($flock),
    $sysv => fn () => array_map(fn ($id) => runCommand(['ipcrm', '-s', "$id"]), sysvSetsOf($sysv)),
    "sysv://?key=$key" => fn () => runCommand(['ipcrm', '-S', "$key"]),
];
foreach ($removals as $dsn => $removeIpc) {
    $busy = holder($dsn, 'job', $log = tempPath());
    $removeIpc();
    assertFalse(isFree($dsn, 'job'), "a newcomer on $dsn");
    if (!str_starts_with($dsn, 'sysv')) {
        assertTrue((new RsLock('job', backend: $dsn))->isLocked(), "isLocked() on $dsn");
    }
    if (!str_contains($dsn, 'key=')) {
        assertTrue(isFree($dsn, 'other', PATIENCE), "another name on $dsn");
    }
    // Nor does a second deletion, or the holder's noticing, free the name.
    $removeIpc();
    $busy->send()->expect('noticed');
    assertFalse(isFree($dsn, 'job', 0.05), "after the holder has noticed on $dsn");
    assertContains('while in use', file_get_contents($log));
    $busy->send()->expect('false');
    assertTrue(isFree($dsn, 'job', PATIENCE), "after the release on $dsn");

    $doomed = holder($dsn, 'job');
    $removeIpc();
    $doomed->kill();
    assertTrue(isFree($dsn, 'job', PATIENCE), "after the kill on $dsn");
}

// An idle process delays nobody, and one that has not noticed yet takes nothing in the old file.
$dsn = shmDsn();
$idle = spawn(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    while (true) {
        say(var_export($lock->tryAcquire() && $lock->release(), true));
        hear();
    }
}, ['error_log' => '/dev/null'])->expect('true');
$expiring = holder($dsn, 'brief', options: ['ttl' => 0.3]);
$detached = holder($dsn, 'detached', options: ['detached' => true]);
remove(folderOf($dsn));
$lock = new RsLock('job', backend: $dsn);
$lock->acquire(PATIENCE);
$idle->send()->expect('false');
assertTrue(isFree($dsn, 'brief', PATIENCE), 'a hold that has expired');
assertSame([true, false], [(new RsLock('detached', backend: $dsn))->isLocked(), canAcquire($dsn, 'detached')]);
$lock->release();

// Nor does one whose last object took a detached hold, which another process has released since.
$dsn = shmDsn();
$dispatcher = spawn(function () use ($dsn) {
    (new RsLock('job', detached: true, owner: 'job', backend: $dsn))->acquire();
    say('held');
    hear();
}, ['error_log' => '/dev/null'])->expect('held');
assertTrue((new RsLock('job', detached: true, owner: 'job', backend: $dsn))->release());
remove(folderOf($dsn));
assertTrue(spawn(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    return $lock->tryAcquire(PATIENCE / 2);
}, ['error_log' => '/dev/null'])->result());
echo "ok\n";
?>
--EXPECT--
ok
