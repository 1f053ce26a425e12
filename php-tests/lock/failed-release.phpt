--TEST--
A release that fails costs no result if the hold stood throughout, and is finished later
--FILE--
<?php

use RsIpc\Tests\RedisServer;

require __DIR__ . '/../support/bootstrap.php';

ini_set('error_log', $log = tempPath());
$server = RedisServer::start('appendonly yes', 'appendfsync always');
$dsn = $server->dsn(['lease' => 1000]);
$lock = fn (string $name, mixed ...$options) => new RsLock($name, ...$options, backend: $dsn);
$work = function () use ($server) {
    $server->process->kill();
    return 'result';
};
$awaitRelease = function () use ($server, $dsn) {
    $server->restart();
    eventually(fn () => [...rsipc_inspect($dsn)['locks'], ...rsipc_inspect($dsn)['semaphores']] === [], 'the release');
};

$calls = [
    fn () => $lock('a')->synchronized($work),
    fn () => (new RsSemaphore('a', 2, ttl: 1000, backend: $dsn))->synchronized($work),
    fn () => RsLock::synchronizedAll([$lock('a'), $lock('b')], $work),
];
foreach ($calls as $call) {
    assertSame('result', $call());
    $awaitRelease();
}
assertContains('the release of the lock "b" is not finished', file_get_contents($log));

// No lease ends a detached hold, so its release must outlast an outage that is longer than one.
$detached = new RsLock('a', detached: true, backend: $server->dsn(['lease' => 1]));
assertSame('result', $detached->synchronized($work));
usleep(1_300_000);
$awaitRelease();

// The ttl ended first, which can be told without the server.
$late = fn () => $lock('a', ttl: 0.01)->synchronized(fn () => [$work(), usleep(10_000)][0]);
assertSame('result', assertThrows(RsLockLostException::class, $late)->result());
$awaitRelease();

// The value can be stored, and the lock not released.
$table = new RsSharedTable('t', backend: $dsn);
assertSame('OK', $table->remember('key', fn () => $server->command('ACL', 'SETUSER', 'default', '-evalsha')));
$server->command('ACL', 'SETUSER', 'default', '+evalsha');
eventually(fn () => rsipc_inspect($dsn)['locks'] === [], 'the release');

// The lock file cannot be deleted.
$flock = 'flock://' . tempPath('/dev/shm', 'rsipc-');
$holder = spawn(function () use ($flock) {
    posix_geteuid() === 0 && becomeUser('nobody');
    ini_set('error_log', '/dev/null');
    $result = (new RsLock('a', backend: $flock))->synchronized(fn () => chmod(folderOf($flock), 0500));
    return [$result, chmod(folderOf($flock), 0700), canAcquire($flock, 'a')];
});
assertSame([true, true, true], $holder->result());
echo "ok\n";
?>
--EXPECT--
ok
