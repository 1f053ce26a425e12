<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;

/** Forked processes that do one kind of work at once. Forks, because APCu is shared in no other way. */
final class Crowd
{
    private const ROUNDS = 3;
    private const PHASE_NANOSECONDS = 300_000_000;
    private const BATCH = 32;

    /**
     * Rows for the throughput, and for how long one operation takes. Ours and the peer take turns.
     * Each closure is called in every process with its number, and gives a loop as for Measure::speed().
     *
     * @param Closure(int): (Closure(int): void) $ours
     * @param Closure(int): (Closure(int): void) $peer
     * @return Generator<int, Row, mixed, float> and at the end our throughput
     */
    public static function compare(string $work, int $size, Closure $ours, string $peerName, Closure $peer): Generator
    {
        $ourRounds = [];
        $peerRounds = [];
        for ($i = 0; $i < self::ROUNDS; $i++) {
            $ourRounds[] = self::run($size, $ours);
            $peerRounds[] = self::run($size, $peer);
        }
        $row = static fn (string $label, string $figure, Unit $unit, ?Target $target): Row => new Row(
            $label,
            $unit,
            Measure::median(array_map(static fn (array $round): float => $round[$figure], $ourRounds)),
            $target,
            $peerName,
            Measure::median(array_map(static fn (array $round): float => $round[$figure], $peerRounds)),
        );
        $throughput = $row("$work, $size processes", 'throughput', Unit::PerSecond, Target::times(1));
        yield $throughput;
        foreach (['p50', 'p99.9', 'longest'] as $figure) {
            yield $row("  $figure", $figure, Unit::Seconds, null);
        }
        return $throughput->ours;
    }

    /**
     * @param array<int, int> $histogram how many operations took each number of nanoseconds
     * @return float seconds
     */
    public static function percentile(array $histogram, float $share): float
    {
        ksort($histogram);
        $left = $share * array_sum($histogram);
        foreach ($histogram as $nanoseconds => $count) {
            $left -= $count;
            if ($left <= 0) {
                return $nanoseconds / 1e9;
            }
        }
        fail('there are no samples');
    }

    /**
     * @param Closure(int): (Closure(int): void) $prepare
     * @return array<string, float>
     */
    private static function run(int $size, Closure $prepare): array
    {
        $lines = [];
        for ($number = 0; $number < $size; $number++) {
            [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0) ?: fail('no socket pair');
            $pid = pcntl_fork();
            if ($pid === 0) {
                self::work($far, $prepare($number));
            }
            $lines[$pid > 0 ? $pid : fail('cannot fork')] = $near;
            fclose($far);
        }
        array_map(static fn ($line): string => fgets($line) ?: fail('a process did not start'), $lines);
        $start = (int) hrtime(true) + 20_000_000;
        array_map(static fn ($line): int => (int) fwrite($line, "$start\n"), $lines);

        $operations = 0;
        $histogram = [];
        foreach ($lines as $pid => $line) {
            /** @var array{int, array<int, int>} $report */
            $report = json_decode((string) fgets($line), true, flags: JSON_THROW_ON_ERROR);
            $operations += $report[0];
            foreach ($report[1] as $nanoseconds => $count) {
                $histogram[$nanoseconds] = ($histogram[$nanoseconds] ?? 0) + $count;
            }
            self::reap($pid);
        }
        return [
            'throughput' => $operations * 1e9 / self::PHASE_NANOSECONDS,
            'p50' => self::percentile($histogram, 0.5),
            'p99.9' => self::percentile($histogram, 0.999),
            'longest' => self::percentile($histogram, 1.0),
        ];
    }

    private static function reap(int $pid): void
    {
        $status = 0;
        // @mago-expect analysis:mixed-assignment (PHP declares no type for the status)
        assertSame([$pid, 0], [pcntl_waitpid($pid, $status), $status], 'how a process ended');
    }

    /**
     * Counts operations, and then times them one by one, since reading the clock would slow the count.
     *
     * @param resource $line
     * @param Closure(int): void $loop
     */
    private static function work($line, Closure $loop): never
    {
        // Long enough to have touched the shared pages, which a fork starts without.
        $loop(20_000);
        fwrite($line, "ready\n");
        $start = (int) fgets($line);
        usleep(max(0, intdiv($start - (int) hrtime(true), 1000)));

        $end = $start + self::PHASE_NANOSECONDS;
        for ($operations = 0; (int) hrtime(true) < $end; $operations += self::BATCH) {
            $loop(self::BATCH);
        }
        $end += self::PHASE_NANOSECONDS;
        $histogram = [];
        do {
            $before = (int) hrtime(true);
            $loop(1);
            $took = (int) hrtime(true) - $before;
            $histogram[$took] = ($histogram[$took] ?? 0) + 1;
        } while ($before < $end);
        fwrite($line, json_encode([$operations, $histogram], JSON_THROW_ON_ERROR) . "\n");
        exit(0);
    }
}
