--TEST--
Seeded random operations agree with a plain array, through wrap-around, expiry and growth
--FILE--
<?php

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;

require __DIR__ . '/../support/bootstrap.php';

function randomValue(Randomizer $random, int $depth = 0): mixed
{
    $several = fn () => array_map(fn () => randomValue($random, $depth + 1), range(0, $random->getInt(0, 3)));
    return match ($random->getInt(0, $depth < 2 ? 6 : 4)) {
        0 => [null, true, false, []][$random->getInt(0, 3)],
        1 => $random->getInt(PHP_INT_MIN, PHP_INT_MAX) >> $random->getInt(8, 63),
        2 => $random->getInt(-1000, 1000) / 7.0,
        3, 4 => $random->getBytes($random->getInt(1, 200)),
        5 => $several(),
        6 => ['a' => $several(), $random->getInt(-9, 9) => 'b'],
    };
}

/** With $evict, a key may also have vanished; it still never has a wrong value. */
function check(string $dsn, int $seed, int $steps, bool $evict): RsSharedTable
{
    $random = new Randomizer(new Xoshiro256StarStar($seed));
    $table = new RsSharedTable("seed $seed", $size = 128 << 10, $evict, backend: $dsn);
    $model = [];
    for ($step = 1; $step <= $steps; $step++) {
        [$key, $value] = ['k' . $random->getInt(1, $evict ? 5000 : 100), randomValue($random)];
        if ($evict && !$table->has($key)) {
            unset($model[$key]);
        }
        [$had, $old, $where] = [array_key_exists($key, $model), $model[$key] ?? null, "seed $seed, step $step"];
        switch ($random->getInt(0, 9)) {
            case 0:
                assertSame($had, $table->delete($key), $where);
                unset($model[$key]);
                break;
            case 1:
                assertSame($old, $table->pull($key), $where);
                unset($model[$key]);
                break;
            case 2:
                assertSame(!$had, $table->add($key, $value), $where);
                $model += [$key => $value];
                break;
            case 3:
                assertSame($had, $table->compareAndSet($key, $old, $value), $where);
                $model = $had ? [$key => $value] + $model : $model;
                break;
            case 4:
                if (!$had || is_int($old) || is_float($old)) {
                    assertSame($model[$key] = $old + 3, $table->increment($key, 3), $where);
                }
                break;
            case 5:
                assertSame($had, $table->touch($key, 1e-6), $where);
                eventually(fn () => !$table->has($key), "$key to expire");
                unset($model[$key]);
                break;
            default:
                assertSame($old, $table->get($key), $where);
                $table->set($key, $model[$key] = $value, $step % 2 ? 1000 : null);
        }
        if ($step % intdiv($steps, 4) === 0) {
            new RsSharedTable("seed $seed", $size += 16 << 10, backend: $dsn);
            $found = iterator_to_array($table);
            $model = $evict ? array_intersect_key($model, $found) : $model;
            ksort($found);
            ksort($model);
            assertTrue($model === $found && count($model) === count($table), $where);
        }
    }
    return $table;
}

onEachBackend('table', fn (string $dsn) => check($dsn, 1, 1000, false));
check(shmDsn(), 2, 12_000, false);
assertBetween(1, INF, check(shmDsn(), 3, 12_000, true)->stats()['evictions']);
echo "ok\n";
?>
--EXPECT--
ok
