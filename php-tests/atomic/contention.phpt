--TEST--
Processes that create and change an atomic together lose no update
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('atomic', function (string $dsn, string $backend) {
    $rounds = $backend === 'shm' ? 50_000 : 500;
    $work = function () use ($dsn, $rounds) {
        hear();
        [$added, $swapped] = [new RsAtomic('added', 100, $dsn), new RsAtomic('swapped', 0, $dsn)];
        for ($sum = $i = 0; $i < $rounds; $i++) {
            $sum += $added->add();
            do {
                $n = $swapped->get();
            } while (!$swapped->compareAndSet($n, $n + 1));
        }
        return $sum;
    };
    $workers = array_map(fn () => spawn($work), range(1, 4));
    array_map(fn ($worker) => $worker->send(), $workers);
    $sums = array_map(fn ($worker) => $worker->result(), $workers);

    assertSame(100 + 4 * $rounds, (new RsAtomic('added', backend: $dsn))->get());
    assertSame(4 * $rounds, (new RsAtomic('swapped', backend: $dsn))->get());
    assertSame(array_sum(range(101, 100 + 4 * $rounds)), array_sum($sums), 'each number was given once');
});
echo "ok\n";
?>
--EXPECT--
ok
