--TEST--
No update is lost between processes, and one caller wins each add and pull
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('table', function (string $dsn) {
    $table = new RsSharedTable('t', backend: $dsn);
    $rounds = 300;
    $table->set('swapped', 0);
    $table->setMany(array_fill_keys(range(1, $rounds), 'prize'));

    $work = function () use ($dsn, $rounds) {
        $table = new RsSharedTable('t', backend: $dsn);
        $wins = ['added' => 0, 'pulled' => 0];
        hear();
        for ($i = 1; $i <= $rounds; $i++) {
            $table->increment('number');
            $table->increment('row', 0.5, field: 'half');
            // Sleeping between the read and the write makes the race certain.
            $table->update('updated', function (?int $n) use ($i) {
                usleep($i % 10 === 0 ? 100 : 0);
                return $n + 1;
            });
            do {
                $n = $table->get('swapped');
                usleep($i % 10 === 5 ? 100 : 0);
            } while (!$table->compareAndSet('swapped', $n, $n + 1));
            $wins['added'] += (int) $table->add("first:$i", 1);
            $wins['pulled'] += (int) ($table->pull("$i") === 'prize');
        }
        return $wins;
    };
    $workers = array_map(fn () => spawn($work), range(1, 4));
    array_map(fn ($worker) => $worker->send(), $workers);
    $wins = array_map(fn ($worker) => $worker->result(), $workers);

    $expected = ['number' => 1200, 'row' => ['half' => 600.0], 'updated' => 1200, 'swapped' => 1200];
    assertSame($expected, $table->getMany(array_keys($expected)));
    assertSame($rounds, array_sum(array_column($wins, 'added')));
    assertSame($rounds, array_sum(array_column($wins, 'pulled')));
});
echo "ok\n";
?>
--EXPECT--
ok
