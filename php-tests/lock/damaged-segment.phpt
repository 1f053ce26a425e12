--TEST--
A damaged segment is refused and left as it is; a deleted one is noticed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$model = shmDsn();
assertTrue(canAcquire($model, 'job'));
$good = file_get_contents(folderOf($model) . '/locks');
$random = new Random\Randomizer(new Random\Engine\Xoshiro256StarStar(1));

function namespaceWith(string $segment): string
{
    $dsn = shmDsn();
    mkdir(folderOf($dsn), 0700);
    file_put_contents(folderOf($dsn) . '/locks', $segment);
    chmod(folderOf($dsn) . '/locks', 0600);
    return $dsn;
}

$damaged = [
    'empty' => '',
    'cut short' => substr($good, 0, 8192),
    'zeroed' => str_repeat("\0", strlen($good)),
    'random' => $random->getBytes(strlen($good)),
];
foreach ($damaged as $kind => $segment) {
    $dsn = namespaceWith($segment);
    $path = folderOf($dsn) . '/locks';
    assertThrows(RsBackendException::class, fn () => canAcquire($dsn, 'job'), $path);
    assertTrue($segment === file_get_contents($path), "the $kind segment is untouched");
    unlink($path);
    assertTrue(canAcquire($dsn, 'job'), "after removing the $kind segment");
}

// Behind a good header, any answer will do that is not a crash, a panic or an endless loop.
$dsn = namespaceWith(substr($good, 0, 128) . $random->getBytes(strlen($good) - 128));
$calls = spawn(function () use ($dsn) {
    $calls = 0;
    foreach (range(1, 5) as $i) {
        foreach (['tryAcquire', 'isLocked', 'holders', 'release', 'forceRelease'] as $method) {
            try {
                $lock = new RsLock("order:$i", backend: "$dsn?timeout=0.02");
                $lock->$method();
            } catch (RsException) {
                continue;
            } finally {
                $calls++;
            }
        }
    }
    return $calls;
});
assertSame(25, $calls->result());

// What systemd's RemoveIPC does at logout.
$dsn = shmDsn();
$log = tempPath();
ini_set('error_log', $log);
$lock = new RsLock('job', backend: $dsn);
$lock->acquire();
remove(folderOf($dsn));
$successor = spawnWaiter($dsn, 'job');
assertContains('counts as taken', $successor->line());
eventually(fn () => !$lock->isHeld(), 'the loss to be noticed');
assertFalse($lock->release());
$successor->expect('held');
assertFalse($lock->tryAcquire());
assertContains('RemoveIPC', file_get_contents($log));
assertTrue($successor->send()->result());
assertTrue($lock->tryAcquire());
echo "ok\n";
?>
--EXPECT--
ok
