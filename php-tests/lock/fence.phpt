--TEST--
Fencing tokens rise from hold to hold, whatever ended the one before
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function fenceOfNextHold(string $dsn): int
{
    return (new RsLock('ledger', backend: $dsn))->synchronized(fn (RsLock $lock) => $lock->fence());
}

onEachBackend('fence', function (string $dsn) {
    $lock = new RsLock('ledger', backend: $dsn);
    assertThrows(RsLockLostException::class, $lock->fence(...));

    $tokens = array_map(fn () => fenceOfNextHold($dsn), range(1, 200));

    $killed = spawn(function () use ($dsn) {
        $lock = new RsLock('ledger', backend: $dsn);
        $lock->acquire();
        say($lock->fence());
        hear();
    });
    $tokens[] = (int) $killed->line();
    $killed->kill();

    $lock->acquire();
    $tokens[] = $lock->fence();
    assertSame(end($tokens), $lock->fence(), 'one token for one hold');
    $lock->forceRelease();
    $tokens[] = fenceOfNextHold($dsn);
    assertThrows(RsLockLostException::class, $lock->fence(...), 'ledger');

    // One that never asked while it held gets no token afterwards, which would outrank its successor's.
    $expired = new RsLock('ledger', 0.01, backend: $dsn);
    $expired->acquire();
    $tokens[] = fenceOfNextHold($dsn);
    assertThrows(RsLockLostException::class, $expired->fence(...), 'ledger');

    $rising = array_unique($tokens);
    sort($rising);
    assertSame($rising, $tokens);

    $detached = new RsLock('ledger', detached: true, owner: 'me', backend: $dsn);
    $detached->acquire();
    assertSame($detached->fence(), (new RsLock('ledger', detached: true, owner: 'me', backend: $dsn))->fence());
});

// A new segment is what a reboot leaves.
$before = fenceOfNextHold(shmDsn());
assertBetween($before + 1, PHP_INT_MAX, fenceOfNextHold(shmDsn()));
echo "ok\n";
?>
--EXPECT--
ok
