<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Generator;
use RsIpc\Tests\Child;
use RsSharedTable;
use RsTimeoutException;

// Sets a second, of $size processes that each have keys of their own.
$rateOf = static function (int $size): float {
    $dsn = shmDsn();
    $write = static function (int $process) use ($dsn): Child {
        return spawn(static function () use ($dsn, $process): float {
            [$table, $value] = [new RsSharedTable('t', backend: $dsn), str_repeat('x', 100)];
            $keys = array_map(static fn (int $i): string => "$process:$i", range(1, 8192));
            $table->setMany(array_fill_keys($keys, $value));
            say('ready');
            hear();
            for ([$start, $count] = [now(), 0]; now() < $start + 0.3; $count += count($keys)) {
                foreach ($keys as $key) {
                    $table->set($key, $value);
                }
            }
            return $count / (now() - $start);
        })->expect('ready');
    };
    $writers = array_map($write, range(1, $size));
    array_map(static fn (Child $writer): mixed => $writer->send(), $writers);
    /** @var list<float> $rates */
    $rates = array_map(static fn (Child $writer): mixed => $writer->result(), $writers);
    return array_sum($rates);
};

$startLargeWriter = static fn (string $dsn, string ...$under): Child
    => spawn(static function () use ($dsn): void {
        [$table, $value] = [new RsSharedTable('t', backend: $dsn), str_repeat('x', 20_000)];
        say('writing');
        for ($i = 0; $i < PHP_INT_MAX; $i++) {
            $table->set('page:' . ($i % 100), $value);
        }
    }, under: array_values($under))->expect('writing');

/** A writer at the lowest priority shares a core with a busy process, and so is mostly off it. */
$besideNiceWriter = static function () use ($startLargeWriter): Generator {
    $dsn = shmDsn();
    $busy = new Child(['taskset', '-c', '0', 'sh', '-c', 'while :; do :; done']);
    $nice = $startLargeWriter($dsn, 'taskset', '-c', '0', 'nice', '-n', '19');
    /** @var array{float, int} $result */
    $result = spawn(static function () use ($dsn): array {
        $table = new RsSharedTable('t', backend: $dsn);
        [$start, $stalled, $timeouts] = [now(), 0.0, 0];
        for ($i = 0; ($before = now()) < $start + 4; $i++) {
            try {
                $table->set('key:' . ($i % 1000), $i);
            } catch (RsTimeoutException) {
                $timeouts++;
            }
            $stalled += now() - $before > 0.001 ? now() - $before : 0;
        }
        return [100 * $stalled / 4, $timeouts];
    }, under: ['taskset', '-c', '1'])->result();
    $busy->kill();
    $nice->kill();
    yield new Row('time stalled beside a writer at nice 19', Unit::Percent, $result[0], Target::atMost(5));
    yield new Row('  timeouts', Unit::Count, $result[1], Target::atMost(0));
};

$behindStoppedWriter = static function () use ($startLargeWriter): Row {
    $dsn = shmDsn();
    [$table, $writer, $fewest] = [new RsSharedTable('t', backend: "$dsn?timeout=0.001"), $startLargeWriter($dsn), 1000];
    for ($round = 0; $round < 100; $round++) {
        $writer->stop();
        $written = 0;
        for ($i = 0; $i < 1000; $i++) {
            try {
                $table->set("key:$i", $round);
                $written++;
            } catch (RsTimeoutException) {
                continue;
            }
        }
        $fewest = min($fewest, $written);
        $writer->resume();
        usleep(mt_rand(0, 1000));
    }
    $writer->kill();
    return new Row('keys writable behind a stopped writer, at worst', Unit::Percent, $fewest / 10, Target::atLeast(95));
};

return static function () use ($rateOf, $besideNiceWriter, $behindStoppedWriter): Generator {
    [$twos, $ones] = [[], []];
    for ($round = 0; $round < 5; $round++) {
        $twos[] = $rateOf(2);
        $ones[] = $rateOf(1);
    }
    [$two, $one] = [Measure::median($twos), Measure::median($ones)];
    yield new Row('two writers of different keys', Unit::PerSecond, $two, Target::times(1.5), 'one writer', $one);
    yield from $besideNiceWriter();
    yield $behindStoppedWriter();
};
