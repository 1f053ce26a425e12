--TEST--
The data folder is private, is made when a queue needs it, and is an error with a fix when it cannot be
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

spawnInContainer(function () {
    runCommand(['mount', '-t', 'tmpfs', '-o', 'mode=755', 'tmpfs', '/var/lib']);
    $as = fn (string $user, string $dsn = 'local://', ?string $group = null)
        => spawn(function () use ($user, $dsn, $group) {
            becomeUser($user, $group);
            umask(0);
            try {
                $queue = new RsQueue('jobs', backend: $dsn);
                $queue->push($user);
                return $queue->counts()['ready'];
            } catch (RsBackendException $refusal) {
                return $refusal->getMessage();
            }
        })->result();
    $applyFix = fn (string $message) => runCommand(['sh', '-c', explode('`', $message)[1]]);
    $mode = fn (string $path) => decoct(fileperms($path) & 07777);

    assertTrue(spawn(function () {
        becomeUser('www-data');
        return ini_get('rsipc.backend') === 'local://' && canAcquire('local://', 'lock');
    })->result());
    assertSame([], filesIn('/var/lib'), 'with no queue');

    $refusal = $as('www-data');
    assertContains('dir=', $refusal);
    $applyFix($refusal);
    assertSame(1, $as('www-data'));
    assertSame('700', $mode('/var/lib/rsipc/default'));
    assertSame(['600', '600', '600'], array_map($mode, glob('/var/lib/rsipc/default/*')));
    assertSame(2, $as('root', 'local://?user=www-data'));

    // As after a reboot, when only the disk tells whose the queue is, and that it is not in memory.
    remove('/dev/shm/rsipc');
    assertContains('belongs to www-data', $as('nobody'));
    assertContains('user=www-data', $as('root'));
    assertContains('on disk', $as('www-data', 'shm://'));
    assertSame(3, $as('www-data'));

    assertSame([1, 2], [$as('root', 'local://shop?user=www-data'), $as('www-data', 'local://shop')]);
    $shared = 'local://shared?group=www-data';
    assertSame([1, 2], [$as('nobody', $shared, 'www-data'), $as('www-data', $shared)]);
    assertSame([1, 1], [$as('nobody', 'local://default'), $as('nobody', 'local://..')]);
    assertSame(['%2E.', '%64efault', 'default', 'shared', 'shop'], filesIn('/var/lib/rsipc'));

    $applyFix($as('nobody', 'local://own?dir=/var/lib/own'));
    assertSame(1, $as('nobody', 'local://own?dir=/var/lib/own'));

    remove('/var/lib/rsipc');
    assertSame([1, '1777'], [$as('root', 'local://root'), $mode('/var/lib/rsipc')], 'when root comes first');

    runCommand(['mount', '-o', 'remount,ro', '/var/lib']);
    assertContains('read-only', $as('root', 'local://root'));
    assertContains('read-only', $as('root', 'local://new'));
    assertContains('read-only', rsipc_inspect('local://root')['unreadable'][0]['error']);
})->result();
assertThrows(ValueError::class, fn () => new RsQueue('jobs', backend: 'local://?dir=queues'), 'absolute');
echo "ok\n";
?>
--EXPECT--
ok
