--TEST--
A batch that is small in PHP's memory cannot exhaust the machine's
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
assertTrue(spawn(function () use ($dsn) {
    posix_setrlimit(POSIX_RLIMIT_DATA, 1 << 30, 1 << 30);
    $table = new RsSharedTable('t', backend: $dsn);
    $table->setMany(['large' => $large = str_repeat('x', 4 << 20), 7 => 'seven']);

    $found = $table->getMany([7, ...array_fill(0, 100_000, 'large'), '7']);
    assertTrue($found === [7 => 'seven', 'large' => $large]);
    assertThrows(ValueError::class, fn () => $table->getMany(array_fill(0, 100_000, $large)), '4096 bytes');

    $values = array_fill(0, 100_000, $large);
    assertThrows(ValueError::class, fn () => $table->setMany($values), '#1 ($values)', 'at most 268435456 bytes');
    return count($table) === 2;
})->result());
echo "ok\n";
?>
--EXPECT--
ok
