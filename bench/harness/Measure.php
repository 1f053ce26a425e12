<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use RsIpc\Tests\Child;

/** Ours and the peer take turns, so that whatever else the machine does falls on both. */
final class Measure
{
    private const ROUND_SECONDS = 0.01;

    /**
     * The median time of one operation. Each closure does its operation $n times, in a loop of its own,
     * because a call for each would cost more than some of the operations. The loop counts against both.
     *
     * @param Closure(int): void $ours
     * @param Closure(int): void $peer
     */
    public static function speed(string $work, Closure $ours, string $peerName, Closure $peer, ?Target $target): Row
    {
        return self::latency($work, self::timer($ours), $peerName, self::timer($peer), $target);
    }

    /**
     * The median of samples. Each closure gives one, in seconds.
     *
     * @param Closure(): float $ours
     * @param Closure(): float $peer
     */
    public static function latency(
        string $work,
        Closure $ours,
        string $peerName,
        Closure $peer,
        ?Target $target,
        int $samples = 51,
    ): Row {
        $ourSamples = [];
        $peerSamples = [];
        for ($i = 0; $i < $samples; $i++) {
            $ourSamples[] = $ours();
            $peerSamples[] = $peer();
        }
        return new Row($work, Unit::Seconds, self::median($ourSamples), $target, $peerName, self::median($peerSamples));
    }

    /**
     * For a worker that says `waiting`, and then the time at which it got a job. Each push follows a random pause,
     * in microseconds.
     *
     * @return Closure(): float seconds from $push until the worker runs
     */
    public static function wakeUps(Child $worker, Closure $push, int $shortest = 1000, int $longest = 5000): Closure
    {
        return static function () use ($worker, $push, $shortest, $longest): float {
            $worker->expect('waiting')->awaitSleep();
            usleep(max(0, mt_rand($shortest, $longest)));
            $start = now();
            $push();
            return $worker->number() - $start;
        };
    }

    /**
     * Calls to malloc and its kin in a child's whole life, PHP's own allocations included.
     * Subtract a run that does less of the work.
     */
    public static function allocations(Closure $body): int
    {
        $log = tempPath();
        spawn($body, ['opcache.enable_cli' => '0'], ['valgrind', "--log-file=$log"], ['USE_ZEND_ALLOC' => '0'])
            ->result();
        $match = [];
        preg_match('/total heap usage: ([\d,]+) allocs/', (string) file_get_contents($log), $match);
        return (int) str_replace(',', '', $match[1] ?? fail('valgrind gave no summary'));
    }

    /** Instructions in a child's whole life. Subtract a run that does less of the work. */
    public static function instructions(Closure $body): int
    {
        $profile = tempPath();
        spawn($body, under: ['valgrind', '-q', '--tool=callgrind', "--callgrind-out-file=$profile"])->result();
        $match = [];
        preg_match('/^summary: (\d+)/m', (string) file_get_contents($profile), $match);
        return (int) ($match[1] ?? fail('callgrind gave no summary'));
    }

    /** @param list<float> $samples */
    public static function median(array $samples): float
    {
        sort($samples);
        return $samples[intdiv(count($samples), 2)] ?? fail('there are no samples');
    }

    /**
     * Warms $loop up and sizes a round.
     *
     * @param Closure(int): void $loop
     * @return Closure(): float runs one round, and gives the seconds per operation
     */
    private static function timer(Closure $loop): Closure
    {
        $time = static function (int $n) use ($loop): float {
            $start = now();
            $loop($n);
            return now() - $start;
        };
        $n = 1;
        // Twice, so that one slow first call or one lost time slice does not leave the rounds tiny.
        while ($time($n) < self::ROUND_SECONDS || $time($n) < self::ROUND_SECONDS) {
            $n *= 2;
        }
        return static fn (): float => $time($n) / $n;
    }
}
