--TEST--
An object that has often had its lock, and so takes the fast path, keeps every promise
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$usedLock = function (string $dsn, string $name = 'job'): RsLock {
    $lock = new RsLock($name, backend: $dsn);
    for ($round = 0; $round < 4; $round++) {
        $lock->acquire();
        assertTrue($lock->release());
    }
    return $lock;
};

$dsn = shmDsn();
$observer = new RsLock('job', backend: $dsn);

// Each hold is a new one.
$lock = $usedLock($dsn);
assertFalse($lock->release());
$lock->acquire();
$token = $lock->fence();
assertThrows(Error::class, $lock->tryAcquire(...), 're-entrant');
assertSame([false, true], [canAcquire($dsn, 'job'), $lock->release()]);
usleep(100_000);
$start = now();
$lock->acquire();
[$holder] = $observer->holders();
assertBetween(0, now() - $start + 0.05, $holder['age'], 'age');
assertSame([$lock->owner(), getmypid(), gethostname()], [$holder['owner'], $holder['pid'], $holder['host']]);
assertSame([true, true], [$lock->fence() > $token, $lock->release()]);

// Whatever changes the hold.
$changes = [
    [fn () => $observer->forceRelease(), false],
    [fn (RsLock $lock) => $lock->refresh(0.001) && eventually(fn () => !$observer->isLocked(), 'the expiry'), false],
    [fn (RsLock $lock) => $lock->refresh(1e-6) && usleep(2000), false],
    [fn (RsLock $lock) => $lock->downgrade(), true],
];
foreach ($changes as [$change, $stands]) {
    $lock = $usedLock($dsn);
    $lock->acquire();
    $change($lock);
    assertSame([$stands, true], [$lock->release(), $lock->tryAcquire()]);
    assertSame([false, null], [$observer->holders()[0]['shared'], $observer->holders()[0]['ttl']]);
    assertTrue($lock->release());
}

// Whatever others did meanwhile.
$lock = $usedLock($dsn);
$other = spawn(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    array_map(fn () => $lock->tryAcquire() && $lock->release(), range(1, 4));
    $lock->acquire();
    say('held');
    hear();
})->expect('held');
assertFalse($lock->tryAcquire());
$other->kill();
assertSame([true, true, true], [$lock->tryAcquire(), $lock->wasAbandoned(), $lock->release()]);
assertSame([true, false, true], [$lock->tryAcquire(), $lock->wasAbandoned(), $lock->release()]);

// Locks share their process's records, nested or in turn.
$locks = array_map(fn (string $name) => $usedLock($dsn, $name), ['a' => 'a', 'b' => 'b', 'c' => 'c']);
$held = [];
foreach (str_split('abbaabbaaabbababccabccbaabcabcabc') as $name) {
    $held[$name] = !($held[$name] ?? false);
    assertTrue($held[$name] ? $locks[$name]->tryAcquire() : $locks[$name]->release());
    foreach ($locks as $name => $each) {
        $owners = array_column((new RsLock($name, backend: $dsn))->holders(), 'owner');
        assertSame($held[$name] ?? false ? [$each->owner()] : [], $owners);
    }
}
unset($locks, $each);

// A Fiber's hold is its own.
$lock = $usedLock($dsn);
$fiber = new Fiber(function () use ($lock) {
    $lock->acquire();
    Fiber::suspend();
    rsipc_end_request();
});
$fiber->start();
rsipc_end_request();
assertTrue($lock->isHeld());
$fiber->resume();
assertFalse($lock->isLocked());

// A forked child neither ends its parent's hold, nor takes one in its parent's name.
spawn(function () use ($dsn) {
    $lock = new RsLock('job', backend: $dsn);
    array_map(fn () => $lock->tryAcquire() && $lock->release(), range(1, 4));
    $inChild = fn (Closure $step) => pcntl_fork() === 0 ? $step() && posix_kill(getmypid(), SIGKILL) : pcntl_wait($_);
    $lock->acquire();
    $inChild(fn () => $lock->release() || true);
    assertTrue($lock->release());
    $inChild(fn () => $lock->tryAcquire() || true);
    assertSame([true, true], [$lock->tryAcquire(), $lock->wasAbandoned()]);
})->result();

// In a deleted file the holder keeps others out, and an idle object takes nothing.
ini_set('error_log', '/dev/null');
[$lock, $idle] = [$usedLock($dsn), $usedLock($dsn, 'idle')];
$lock->acquire();
remove(folderOf($dsn));
$newcomer = spawn(function () use ($dsn) {
    ini_set('error_log', '/dev/null');
    [$job, $idle] = [new RsLock('job', backend: $dsn), new RsLock('idle', backend: $dsn)];
    $idle->acquire();
    say($job->tryAcquire() ? 'second holder' : 'kept out');
    hear();
    $job->acquire();
})->expect('kept out');
assertFalse($idle->tryAcquire());
assertFalse($lock->release());
$newcomer->send()->result();
echo "ok\n";
?>
--EXPECT--
ok
