--TEST--
memory:// is private to its process, and leaves nothing behind
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$name = uniqueName();
$dsn = "memory://$name";
$fill = function (string $dsn): array {
    [$lock, $queue] = [new RsLock('lock', backend: $dsn), new RsQueue('jobs', backend: $dsn)];
    $queue->push('work');
    return [
        $lock->tryAcquire() && $lock->release(),
        (new RsSharedTable('table', backend: $dsn))->increment('count'),
        (new RsAtomic('atomic', backend: $dsn))->add(),
        $queue->counts()['ready'],
    ];
};
assertSame([], (new RsLock('lock', backend: $dsn))->holders());
assertSame([true, 1, 1, 1], $fill($dsn));
assertSame([true, 2, 2, 2], $fill("$dsn/?timeout=5"), 'another spelling');
assertSame([true, 1, 1, 1], $fill("$dsn-other"));
$lock = new RsLock('lock', backend: $dsn);
$lock->acquire();
assertSame([false, 3, 3, 3], $fill($dsn));
assertSame(['table'], array_column(rsipc_inspect($dsn)['tables'], 'name'));

if (($child = pcntl_fork()) === 0) {
    exit($fill($dsn) === [true, 1, 1, 1] ? 0 : 1);
}
pcntl_waitpid($child, $status);
assertSame([0, [false, 4, 4, 4]], [$status, $fill($dsn)], 'after a fork');

$other = spawn(function () use ($dsn) {
    $lock = new RsLock('lock', backend: $dsn);
    $lock->acquire();
    say((new RsSharedTable('table', backend: $dsn))->increment('count'));
    hear();
})->expect('1');
// Opcache's memory is an anonymous mapping, which shows as /dev/zero.
$shared = preg_grep('~ rw-s (?!.*/dev/zero)~', file("/proc/$other->pid/maps"));
assertBetween(2, 10, count($shared));
assertSame([], preg_grep('/memfd:rsipc/', $shared, PREG_GREP_INVERT), 'files with a name');
$other->kill();

// A suite that takes a new namespace for each test stays bounded.
$descriptors = function () use ($fill): int {
    array_map(fn () => $fill('memory://' . uniqueName()), range(1, 70));
    return count(filesIn('/proc/self/fd'));
};
assertBetween(0, min(600, $descriptors()), $descriptors());
assertSame([false, 5, 5, 5], $fill($dsn), 'a namespace that an object still uses');

assertThrows(ValueError::class, fn () => new RsLock('lock', backend: 'memory://?user=root'), 'no option');
echo "ok\n";
?>
--EXPECT--
ok
