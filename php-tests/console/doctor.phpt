--TEST--
doctor finds each problem, and gives its fix
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to mount');
skipUnlessRuns('unshare --mount true');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\RedisServer;

/** @return array<string, string> the fix of each problem, by check */
function problems(string $dsn, string ...$under): array
{
    $child = new RsIpc\Tests\Child([...$under, ...rsipcCommand($dsn, 'doctor', '--json')]);
    $fixes = array_column(array_filter(json_decode($child->output(), true), fn ($it) => $it['fix']), 'fix', 'check');
    assertSame((int) (bool) $fixes, $child->wait(), 'exit status');
    return $fixes;
}

/** Runs what follows with mounts of its own. */
function after(string $script): array
{
    return ['unshare', '--mount', 'sh', '-c', "mount -t tmpfs none /run && $script && exec \"\$@\"", 'sh'];
}

$dsn = shmDsn();
assertSame([], problems("$dsn?user=www-data"));
assertContains('user=www-data', problems($dsn)['permissions']);
assertContains("PROBLEM  permissions: ", runCommand(rsipcCommand($dsn, 'doctor'), status: 1));
assertFalse(file_exists(folderOf($dsn)));

$table = new RsSharedTable('cache', 1 << 16, backend: "$dsn?user=www-data");
$table->set('first', 1);
assertContains('user=www-data', problems($dsn)['access']);
assertThrows(RsFullException::class, fn () => array_map(fn ($key) => $table->set("$key", 'x'), range(1, 2000)));
assertContains('$size', problems("$dsn?user=www-data")['room']);

$folder = tempFolder();
assertContains('shm-size', problems("shm://$folder/a", ...after("mount -t tmpfs -o size=4M none $folder"))['room']);
assertContains('chown', problems("flock://$folder/a", ...after("mount -t tmpfs -r none $folder"))['permissions']);
$local = 'local://' . tempPath('/dev/shm') . "?user=www-data&dir=$folder/a";
assertSame([], problems($local));
assertContains('chown', problems($local, ...after("mount -t tmpfs -r none $folder"))['data folder']);

$dsn = shmDsn() . '?user=4321';
new RsLock('job', backend: $dsn);
$logind = 'mkdir -p /run/systemd/seats /run/systemd/logind.conf.d && cd /run/systemd/logind.conf.d';
assertContains('RemoveIPC=no', problems($dsn, ...after("$logind && echo RemoveIPC=yes >zz.conf"))['RemoveIPC']);
assertSame([], problems($dsn, ...after("$logind && echo RemoveIPC=yes >z.conf && echo 'RemoveIPC = no' >zz.conf")));

$server = RedisServer::start('maxmemory 64mb');
assertSame([], problems($server->dsn()));
$server->command('CONFIG', 'SET', 'maxmemory-policy', 'volatile-lru');
assertContains('noeviction', problems($server->dsn())['eviction']);
assertSame(['access'], array_keys(problems("redis+unix://$folder/socket")));
echo "ok\n";
?>
--EXPECT--
ok
