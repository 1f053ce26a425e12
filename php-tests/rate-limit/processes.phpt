--TEST--
Eight processes never pass more than rate and burst allow, and a wait can be interrupted or yield
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('rate-limit', function (string $dsn) {
    $start = fn (bool $waits)
        => spawn(function () use ($dsn, $waits) {
            $limiter = new RsRateLimiter('it', 400, 1, 10, $dsn);
            say('ready');
            hear();
            for ($passes = []; count($passes) < 40;) {
                $before = now();
                $decision = $waits ? $limiter->acquire() : $limiter->attempt();
                if ($decision['allowed'] ?? true) {
                    $passes[] = [$before, now()];
                } else {
                    usleep(500);
                }
            }
            return $passes;
        });
    $children = array_map(fn (int $number) => $start($number % 2 === 0), range(1, 8));
    array_map(fn ($child) => $child->expect('ready'), $children);
    array_map(fn ($child) => $child->send(), $children);
    $passes = array_merge(...array_map(fn ($child) => $child->result(), $children));
    usort($passes, fn (array $one, array $other) => $one[1] <=> $other[1]);
    // Each stretch from the start of one call to the end of another, with the calls that lie wholly inside it.
    foreach ($passes as [$from]) {
        $count = 0;
        foreach ($passes as [$before, $after]) {
            if ($before >= $from && ++$count > 10 + 400 * ($after - $from) + 0.01) {
                fail(sprintf('%d passed in %.4f s', $count, $after - $from));
            }
        }
    }

    $slow = new RsRateLimiter('slow', 1, 1000, backend: $dsn);
    $slow->acquire();
    $waiter = spawn(function () use ($dsn) {
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => throw new DomainException('enough'));
        assertThrows(DomainException::class, fn () => (new RsRateLimiter('slow', 1, 1000, backend: $dsn))->acquire());
        return 'interrupted';
    });
    eventually(fn () => $slow->attempt(cost: 0)['retryAfter'] > 1000, 'the waiter to book its turn');
    assertSame('interrupted', $waiter->awaitSleep()->signal(SIGTERM)->result());

    rsipc_on_wait(fn (float $seconds) => throw new DomainException('yielded'));
    assertThrows(DomainException::class, fn () => $slow->acquire(), 'yielded');
    rsipc_on_wait(null);
});
echo "ok\n";
?>
--EXPECT--
ok
