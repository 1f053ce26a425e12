<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\RedisServer;

/** @return array<string, string> the cause, by kind and name */
function causes(string $dsn): array
{
    $causes = [];
    foreach (rsipc_inspect($dsn)['unreadable'] as $it) {
        $causes["{$it['kind']} {$it['name']}"] = $it['cause'];
    }
    ksort($causes);
    return $causes;
}

function overwrite(string $path, int $offset, string $bytes): void
{
    $file = fopen($path, 'r+');
    fseek($file, $offset);
    fwrite($file, $bytes);
}

function assertCommandsWork(string $dsn, string $location): void
{
    $rsipc = fn (int $status, string ...$words) => runCommand(rsipcCommand($dsn, ...$words), status: $status);
    $holder = spawnHolder($dsn, 'job');
    (new RsAtomic('sound', backend: $dsn))->set(7);
    assertContains($location, $status = $rsipc(0, 'status'));
    assertContains('sound   7', $status);
    assertContains($location, $rsipc(0, 'top', '--count=1'));
    assertContains('rsipc_unreadable{name="bad",kind="atomic",cause="damaged"} 1', $rsipc(0, 'metrics'));
    assertContains("rsipc destroy atomic -- 'bad'", $rsipc(1, 'doctor'));
    $rsipc(0, 'unlock', 'job');
    assertFalse($holder->send()->result());
    assertFalse(rsipc_remove_damaged('atomic', 'sound', $dsn));
    $rsipc(0, 'destroy', 'atomic', 'sound');
    $rsipc(0, 'destroy', 'atomic', '--', 'bad');
    assertSame(0, (new RsAtomic('bad', backend: $dsn))->get());
}

$dsn = shmDsn();
$folder = folderOf($dsn);
$long = str_repeat('n', 300);
spawn(function () use ($dsn, $long) {
    foreach (['bad', 'new', "$long-bad", "$long-sound"] as $name) {
        (new RsSharedTable($name, 1 << 16, backend: $dsn))->set('a', 1);
    }
    (new RsQueue('bad', size: 1 << 16, backend: $dsn))->push(1);
    new RsAtomic('bad', backend: $dsn);
})->result();
overwrite("$folder/bad.table", 0, 'garbage');
overwrite("$folder/new.table", 16, pack('V', 999));
overwrite(glob("$folder/*" . hash('sha256', "$long-bad") . '.table')[0], 0, 'garbage');
overwrite("$folder/bad.queue", 64, str_repeat("\xff", 8000));
file_put_contents("$folder/bad.atomic", 'short');
mkdir("$folder/folder.queue");
$lasting = ['queue folder' => 'inaccessible', 'table new' => 'newer'];
$damaged = ['atomic bad', 'queue bad', 'table bad', 'table ' . substr($long, 0, 48) . '…'];
$expected = $lasting + array_fill_keys($damaged, 'damaged');
ksort($expected);
assertSame($expected, causes($dsn));
assertCommandsWork($dsn, "$folder/bad.table");

$before = md5_file("$folder/new.table");
assertContains('version 999', runCommand(rsipcCommand($dsn, 'destroy', 'table', 'new'), status: 1));
assertSame($before, md5_file("$folder/new.table"));
foreach ([['table', 'bad'], ['queue', 'bad'], ['table', "$long-bad"]] as $words) {
    runCommand(rsipcCommand($dsn, 'destroy', ...$words));
}
assertSame([$lasting, 1], [causes($dsn), count(rsipc_inspect($dsn)['tables'])]);

overwrite("$folder/locks", 0, 'garbage');
assertSame(['file locks' => 'damaged'] + $lasting, causes($dsn));
assertContains('is damaged', runCommand(rsipcCommand($dsn, 'unlock', 'job'), status: 1));
runCommand(rsipcCommand($dsn, 'destroy', 'file', 'locks'));
runCommand(rsipcCommand($dsn, 'run', 'job', 'true'));

$dsn = flockDsn();
spawnHolder($dsn, 'job');
symlink('nowhere', folderOf($dsn) . '/link.lock');
assertSame(['lock link' => 'inaccessible'], causes($dsn));
assertSame(['job'], array_column(rsipc_inspect($dsn)['locks'], 'name'));

// The third semaphore of a set is its format's version.
$dsn = sysvDsn();
spawnPermitHolder($dsn, 'odd', 3, 1);
[$id] = array_values(sysvSetsOf($dsn));
spawnPermitHolder($dsn, 'sound', 3, 1);
$setVersion = fn (int $version) => runCommand(['perl', '-e', "semctl($id, 2, 16, $version) or die"]);
$setVersion(200);
assertSame(['semaphore odd' => 'newer'], causes($dsn));
assertFalse(rsipc_remove_damaged('semaphore', 'odd', $dsn));
$setVersion(0);
runCommand(rsipcCommand($dsn, 'destroy', 'semaphore', 'odd'));
assertSame([[], ['sound']], [causes($dsn), array_column(rsipc_inspect($dsn)['semaphores'], 'name')]);

$server = RedisServer::start();
$dsn = $server->dsn();
$server->command('SET', 'rsipc:v1:atomic:{bad}', 'a string');
$server->command('HSET', 'rsipc:v1:atomic:{text}', 'value', 'no number');
$server->command('SET', 'rsipc:v1:atomic:{}', 'no name');
$server->command('SET', 'rsipc:v1:queue:{bad}:waiting', 'a string');
$server->command('MSET', 'rsipc:lock:bad', 'me', 'rsipc:v1:lock:{rsipc:lock:bad}:holder', 'short');
$server->command('MSET', 'rsipc:v1:semaphore:{bad}:held', "\0shared", 'rsipc:v1:semaphore:{bad}:shares', 'a string');
$server->command('SET', 'rsipc:v99:queue:{mail}', 'newer');
$damaged = ['atomic bad', 'atomic text', 'lock bad', 'queue bad', 'semaphore bad'];
$expected = ['keys rsipc:v99:' => 'newer'] + array_fill_keys($damaged, 'damaged');
ksort($expected);
assertSame($expected, causes($dsn));
assertCommandsWork($dsn, 'rsipc:v1:queue:{bad}*');
foreach (array_slice($damaged, 1) as $words) {
    runCommand(rsipcCommand($dsn, 'destroy', ...explode(' ', $words)));
}
assertFalse(rsipc_remove_damaged('keys', 'rsipc:v99:', $dsn));
assertSame(['keys rsipc:v99:' => 'newer'], causes($dsn));

// A refusal is no damage.
(new RsQueue('sound', backend: $dsn))->push(1);
$server->command('ACL', 'SETUSER', 'default', '-zcard');
assertThrows(RsBackendException::class, fn () => rsipc_remove_damaged('queue', 'sound', $dsn));
echo "ok\n";
?>
