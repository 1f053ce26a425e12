--TEST--
A segment overwritten with random bytes gives exceptions, never a crash or an endless loop
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

/** @return int how many calls threw */
function exercise(RsSharedTable $table): int
{
    $calls = [fn () => count($table), fn () => iterator_count($table), fn () => $table->stats()];
    foreach (range(1, 8) as $key) {
        $calls[] = fn () => $table->get($key);
        $calls[] = fn () => $table->increment($key, field: 'n');
        $calls[] = fn () => $table->set($key, str_repeat('x', 1000));
        $calls[] = fn () => $table->pull($key);
    }
    $calls[] = fn () => $table->clear();

    $thrown = 0;
    foreach ($calls as $call) {
        try {
            // unserialize() has its own words for damaged text.
            @$call();
        } catch (RsException | TypeError | ArithmeticError) {
            $thrown++;
        }
    }
    return $thrown;
}

$random = new Random\Randomizer(new Random\Engine\Xoshiro256StarStar(1));
$damages = [
    'all' => fn (int $size) => [0 => $random->getBytes($size)],
    'all but the header' => fn (int $size) => [128 => $random->getBytes($size - 128)],
    'scattered bytes' => function (int $size) use ($random) {
        $offsets = array_map(fn () => $random->getInt(128, $size - 1), range(1, 1000));
        return array_combine($offsets, str_split($random->getBytes(1000)));
    },
];
foreach ($damages as $kind => $damage) {
    $thrown = 0;
    for ($round = 0; $round < 10; $round++) {
        $dsn = shmDsn() . '?timeout=0.02';
        $table = new RsSharedTable('t', 64 << 10, backend: $dsn);
        foreach (range(1, 200) as $key) {
            $table->set($key, ['n' => $key, 'tags' => $key % 2 ? ['a', 1.5] : new stdClass()]);
        }
        [$path] = glob(folderOf($dsn) . '/*');
        $file = fopen($path, 'r+');
        foreach ($damage(filesize($path)) as $offset => $bytes) {
            fseek($file, $offset);
            fwrite($file, $bytes);
        }
        $thrown += exercise($table);
    }
    assertBetween(1, INF, $thrown, "exceptions from damage to $kind");
}
echo "ok\n";
?>
--EXPECT--
ok
