--TEST--
A name is one queue: not one in memory and one on disk, nor one in each of two folders
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = localDsn();
$shm = 'shm://' . folderOf($dsn);
[$disk, $memory] = [new RsQueue('jobs', backend: $dsn), new RsQueue('jobs', backend: $shm)];

assertCounts($disk);
assertSame([null, null, false], [$disk->pop(0), $disk->status('id'), $disk->cancel('id')]);
$disk->destroy();
assertSame([false, false], [file_exists(folderOf($dsn)), file_exists(dirname(queueFileOf($dsn)))], 'after reading');

assertTrue(canAcquire($dsn, 'lock'));
(new RsSharedTable('table', backend: $dsn))->set('key', 1);
assertSame(1, (new RsSharedTable('table', backend: $shm))->get('key'));

$disk->push('on disk');
foreach ([fn () => $memory->push(1), fn () => $memory->pop(0), $memory->destroy(...)] as $call) {
    assertThrows(RsBackendException::class, $call, 'on disk', 'local://');
}
assertSame([[], []], [rsipc_inspect($shm)['queues'], rsipc_inspect($shm)['unreadable']]);
assertSame([['jobs', 1]], array_map(fn ($it) => [$it['name'], $it['ready']], rsipc_inspect($dsn)['queues']));
$disk->destroy();
$memory->push('in memory');
foreach ([fn () => $disk->push(1), fn () => $disk->pop(0), $disk->destroy(...)] as $call) {
    assertThrows(RsBackendException::class, $call, 'in memory', 'shm://', 'rsipc move');
}
assertSame(['in memory'], drain($memory));

// As two containers with one /dev/shm.
$dsn = localDsn();
$in = fn (string $folder) => new RsQueue('jobs', backend: 'local://' . folderOf($dsn) . "?dir=$folder");
[$first, $second] = [dirname(queueFileOf($dsn)), tempPath()];
$user = spawn(function () use ($dsn) {
    (new RsQueue('jobs', backend: $dsn))->push('job');
    say('pushed');
    hear();
})->expect('pushed');
assertThrows(RsBackendException::class, fn () => $in($second)->push(1), 'is open in a process', 'same volume');
$user->kill();
$error = assertThrows(RsBackendException::class, fn () => $in($second)->pop(0), 'no process has it open', 'lost');

runCommand(['cp', '-a', $first, $moved = tempPath()]);
$movedDsn = 'local://' . folderOf($dsn) . "?dir=$moved";
assertSame(['job'], spawn(fn () => drain(new RsQueue('jobs', backend: $movedDsn)))->result(), 'a folder that moved');

preg_match('/delete "(.*?)"/', $error->getMessage(), $fix);
unlink($fix[1]);
$in($second)->push('afresh');
assertCounts($in($second), ready: 1);

// Nothing is written to a file that has lost its name.
array_map(unlink(...), glob("$second/*"));
assertThrows(RsBackendException::class, fn () => $in($second)->push(1), 'was deleted');
$in($second)->destroy();
$in($second)->push('again');
assertSame(['again'], drain($in($second)));

// Shared memory may go at any time, and a running job is still its worker's.
$dsn = localDsn();
$queue = new RsQueue('jobs', backend: $dsn);
$queue->push('job', id: 'job');
$worker = spawnWorker($dsn);
ini_set('error_log', '/dev/null');
remove(folderOf($dsn));
assertSame(null, spawn(fn () => (new RsQueue('jobs', backend: $dsn))->pop(0))->result());
$worker->send('result')->result();
assertSame('result', $queue->await('job', PATIENCE));

$names = ['../up', '.', "\xff?a=1#%41", str_repeat('long', 256)];
array_map(fn (string $name) => (new RsQueue($name, backend: $dsn))->push($name), $names);
assertSame([], array_diff($names, array_column(rsipc_inspect($dsn)['queues'], 'name')));
assertSame($names, array_map(fn (string $name) => drain(new RsQueue($name, backend: $dsn))[0], $names));
echo "ok\n";
?>
--EXPECT--
ok
