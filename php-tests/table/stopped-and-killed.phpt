--TEST--
2,000 writers, stopped and then killed at random moments, tear nothing and hold nobody up
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

const WRITTEN = ['a', 'b', 'c', 'd'];

/** A value of 100 B or of 16 kB that shows whether it is whole. */
function stamped(int $stamp): string
{
    return str_repeat(pack('N', $stamp), $stamp % 2 ? 25 : 4000);
}

function writeForever(RsSharedTable $table, RsAtomic $started, int $round): never
{
    $test = posix_getppid();
    mt_srand($round);
    $table->set('a', stamped(mt_rand()));
    $started->set($round);
    while (posix_getppid() === $test) {
        for ($i = 0; $i < 64; $i++) {
            $table->set(WRITTEN[$i % 4], stamped(mt_rand()));
            $i % 2 ? $table->delete('comes and goes') : $table->set('comes and goes', stamped(1));
        }
    }
    exit(1);
}

function assertIntact(RsSharedTable $table, array $bystanders, string $when): void
{
    foreach (WRITTEN as $key) {
        $value = $table->get($key) ?? fail("$key is lost $when");
        assertTrue($value === stamped(unpack('N', $value)[1]), "$key is whole $when");
    }
    assertTrue($bystanders === $table->getMany(array_keys($bystanders)), "other keys are kept $when");
}

// Small, so that writers keep wrapping round and moving the other keys.
$dsn = shmDsn();
$table = new RsSharedTable('t', 1 << 20, backend: $dsn);
$started = new RsAtomic('started', backend: $dsn);
$bystanders = array_map(stamped(...), range(1, 99, 2));
$table->setMany($bystanders + array_fill_keys(WRITTEN, stamped(0)));

mt_srand(1);
for ($round = 1; $round <= 2000; $round++) {
    $writer = pcntl_fork() ?: writeForever($table, $started, $round);
    assertBetween(1, INF, $writer, 'pid');
    try {
        assertTrue($started->wait($round - 1, PATIENCE), "writer $round starts");
        usleep(mt_rand(0, 300));
        posix_kill($writer, SIGSTOP);
        pcntl_waitpid($writer, $status, WUNTRACED);
        assertIntact($table, $bystanders, "while writer $round is stopped");
    } finally {
        posix_kill($writer, SIGKILL);
        pcntl_waitpid($writer, $status);
    }
    assertIntact($table, $bystanders, "after writer $round is killed");
    assertSame(54 + (int) $table->has('comes and goes'), count($table), "count after writer $round");
    $table->set(WRITTEN[$round % 4], stamped($round));
}
assertSame(count($table), iterator_count($table));
echo "ok\n";
?>
--EXPECT--
ok
