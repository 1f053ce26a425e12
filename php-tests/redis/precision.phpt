--TEST--
No ttl ends early and no delay is cut short, by even a part of a millisecond
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = redisDsn();
[$table, $queue] = [new RsSharedTable('cache', backend: $dsn), new RsQueue('mail', backend: $dsn)];

/** $start sets something going that must last for $span, and gives what tells whether it still does. */
function assertLasts(string $what, Closure $start): void
{
    foreach ([0.0004, 0.001, 0.0025, 0.003] as $span) {
        for ($round = 0; $round < 25; $round++) {
            $before = now();
            for ($lasts = $start($span); $lasts();) {
                continue;
            }
            assertBetween($span, INF, now() - $before, $what);
        }
    }
}

foreach ([false, true] as $shared) {
    assertLasts('a hold', function (float $span) use ($dsn, $shared) {
        $lock = new RsLock(uniqueName(), $span, backend: $dsn);
        $lock->acquire(shared: $shared);
        return $lock->isHeld(...);
    });
}
// Each permit that comes or goes sets the keys' expiry anew.
assertLasts('a permit among others', function (float $span) use ($dsn) {
    $permit = new RsSemaphore($name = uniqueName(), 2, $span, backend: $dsn);
    $other = new RsSemaphore($name, 2, backend: $dsn);
    $permit->acquire();
    return fn () => $other->tryAcquire() && $other->release() && $permit->isHeld();
});
assertLasts('an entry', function (float $span) use ($table) {
    $table->set('key', 1, $span);
    return fn () => $table->has('key');
});
assertLasts('a touched entry', function (float $span) use ($table) {
    $table->set('key', 1);
    $table->touch('key', $span);
    return fn () => $table->has('key');
});
assertLasts('a delay', function (float $span) use ($queue) {
    $queue->push('letter', $span);
    return fn () => ($job = $queue->pop(0)) === null || $job->ack() && false;
});
echo "ok\n";
?>
--EXPECT--
ok
