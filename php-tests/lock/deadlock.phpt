--TEST--
A cycle between processes gives one of them RsDeadlockException, and nothing else does
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Child;

/** Holds $first; after send(), waits for $second and gives "held" or the message of the deadlock. */
function spawnCrossing(string $dsn, string $first, string $second, ?float $ttl = null): Child
{
    return spawn(function () use ($dsn, $first, $second, $ttl) {
        $class = fn (string $name) => $name === 'permit' ? RsSemaphore::class : RsLock::class;
        $held = new ($class($first))($first, ttl: $ttl, backend: $dsn);
        $held->acquire();
        say('ready');
        hear();
        try {
            return (new ($class($second))($second, backend: $dsn))->synchronized(fn () => 'held', PATIENCE);
        } catch (RsDeadlockException $deadlock) {
            return $deadlock->getMessage();
        }
    })->expect('ready');
}

$dsn = shmDsn();
foreach ([['a', 'b'], ['a', 'b', 'c', 'd'], ['a', 'permit']] as $names) {
    $next = [...array_slice($names, 1), $names[0]];
    $ring = array_map(fn (string $first, string $second) => spawnCrossing($dsn, $first, $second), $names, $next);
    array_map(fn (Child $process) => $process->send(), $ring);
    $messages = array_diff(array_map(fn (Child $process) => $process->result(), $ring), ['held']);
    assertSame(1, count($messages), 'victims');
    foreach ($ring as $position => $process) {
        assertContains("\"$names[$position]\", held by process $process->pid", current($messages));
    }
}

// An expiry will break this ring.
$ring = [spawnCrossing($dsn, 'a', 'b'), spawnCrossing($dsn, 'b', 'a', ttl: 0.6)];
array_map(fn (Child $process) => $process->send(), $ring);
assertSame(['held', 'held'], array_map(fn (Child $process) => $process->result(), $ring));

// A reader queued behind a writer, which waits for a reader, which waits for the first: only the order is in the way.
$lock = new RsLock('b', backend: $dsn);
$lock->acquire();
$reader = spawn(function () use ($dsn) {
    [$a, $b] = [new RsLock('a', backend: $dsn), new RsLock('b', backend: $dsn)];
    $a->acquire(shared: true);
    say('held');
    return $b->tryAcquire(PATIENCE);
})->expect('held');
$writer = spawnWaiter($dsn, 'a');
eventually(fn () => !canAcquire($dsn, 'a', shared: true), 'new readers to be held back');
assertSame('held', (new RsLock('a', backend: $dsn))->synchronized(fn () => 'held', PATIENCE, shared: true));
$lock->release();
assertTrue($reader->result());
assertTrue($writer->expect('held')->send()->result());

// Processes that keep to one order never see one, however their long waits interleave.
$work = function () use ($dsn) {
    for ($round = 0; $round < 15; $round++) {
        $locks = [];
        foreach (array_rand(range(0, 3), 2) as $number) {
            ($locks[] = new RsLock("ordered $number", backend: $dsn))->acquire();
            usleep(random_int(0, 12_000));
        }
    }
    return true;
};
foreach (array_map(fn () => spawn($work), range(1, 6)) as $worker) {
    assertTrue($worker->result());
}
echo "ok\n";
?>
--EXPECT--
ok
