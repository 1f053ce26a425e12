<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\Child;
use RsLock;
use SplFileObject;

$uncontended = static function (): Generator {
    $dsn = shmDsn();
    $lock = new RsLock('order', backend: $dsn);
    $file = fopen(tempPath(), 'c') ?: fail('cannot open a file to lock');
    yield Measure::speed(
        'acquire + release on shm',
        static function (int $n) use ($lock): void {
            for ($i = 0; $i < $n; $i++) {
                $lock->acquire();
                $lock->release();
            }
        },
        'flock() pair on an open file',
        static function (int $n) use ($file): void {
            for ($i = 0; $i < $n; $i++) {
                flock($file, LOCK_EX);
                flock($file, LOCK_UN);
            }
        },
        null,
    );

    $pairs = static fn (int $n): Closure
        => static function () use ($dsn, $n): void {
            $lock = new RsLock('order', backend: $dsn);
            $lock->acquire();
            $lock->release();
            traced(static function () use ($lock, $n): void {
                for ($i = 0; $i < $n; $i++) {
                    $lock->acquire();
                    $lock->release();
                }
            });
        };
    // Whole numbers per thousand: the segment is checked on a timer, however many pairs there are.
    $calls = intdiv(count(systemCallsOf($pairs(100_000))), 100);
    yield new Row('  system calls per 1,000 pairs', Unit::Count, $calls, Target::atMost(0));
    $allocations = intdiv(Measure::allocations($pairs(200_000)) - Measure::allocations($pairs(100_000)), 100);
    yield new Row('  allocations per 1,000 pairs', Unit::Count, $allocations, Target::atMost(0));

    ini_set('rsipc.backend', $dsn);
    $names = array_map(static fn (int $i): string => "order:$i", range(0, 8191));
    yield Measure::speed(
        'new RsLock, acquire, release over 8,192 names',
        static function (int $n) use ($names): void {
            for ($i = 0; $i < $n; $i++) {
                $lock = new RsLock($names[$i & 8191]);
                $lock->acquire();
                $lock->release();
            }
        },
        'apcu_add + apcu_delete',
        static function (int $n) use ($names): void {
            for ($i = 0; $i < $n; $i++) {
                $name = $names[$i & 8191];
                apcu_add($name, 1);
                apcu_delete($name);
            }
        },
        Target::times(1),
    );
    ini_restore('rsipc.backend');
};

$growth = static function (): Generator {
    $dsn = shmDsn();
    canAcquire($dsn, 'order');
    yield new Row('a lock table, used once', Unit::Bytes, lockTableBytes($dsn), Target::atMost(400e3));

    $newNames = static function (string $dsn): Closure {
        $number = 0;
        return static function (int $n) use ($dsn, &$number): void {
            for ($i = 0; $i < $n; $i++) {
                $lock = new RsLock('order:' . $number++, backend: $dsn);
                $lock->acquire();
                $lock->release();
            }
        };
    };
    foreach (['were released' => false, 'expired' => true] as $how => $expires) {
        $dsn = shmDsn();
        $job = static fn (int $i): RsLock => new RsLock("job:$i", null, true, 'me', $dsn);
        for ($i = 0; $i < 1_000_000; $i++) {
            $job($i)->acquire();
        }
        if (!$expires) {
            yield new Row('a lock table with a million detached holds', Unit::Bytes, lockTableBytes($dsn));
            $work = 'a new name beside a million detached holds';
            yield Measure::speed($work, $newNames($dsn), 'a fresh namespace', $newNames(shmDsn()), null);
        }
        for ($i = 0; $i < 1_000_000; $i++) {
            $expires ? $job($i)->refresh(1e-6) : $job($i)->release();
        }
        $afterPile = $newNames($dsn);
        if ($expires) {
            // Nobody released these holds, so the next new names sweep them out.
            $start = now();
            $afterPile(20_000);
            yield new Row('the first 20,000 new names after a million holds expired', Unit::Seconds, now() - $start);
        }
        $work = "a new name after a million detached holds $how";
        yield Measure::speed($work, $afterPile, 'a fresh namespace', $newNames(shmDsn()), Target::times(0.5));
        remove(folderOf($dsn));
    }
};

/** A process that takes and frees a lock when told to: ours for a DSN, the kernel's for a plain path. */
$contender = static fn (string $where): Child
    => spawn(static function () use ($where): never {
        $lock = str_contains($where, '://') ? new RsLock('order', backend: $where) : new SplFileObject($where, 'c');
        while (true) {
            hear();
            say('waiting');
            $cpu = cpuTime();
            $lock instanceof RsLock ? $lock->acquire() : $lock->flock(LOCK_EX);
            say(now());
            say(cpuTime() - $cpu);
            hear();
            $releasedAt = now();
            $lock instanceof RsLock ? $lock->release() : $lock->flock(LOCK_UN);
            // Stays off the CPU until the waiter has woken.
            hear();
            say($releasedAt);
        }
    });

/**
 * Has one process wait $seconds for another, which then releases or is killed.
 *
 * @return array{delay: float, cpu: float} from that moment to the waiter holding, and the CPU that waiting took
 */
$handOver = static function (Child $holder, Child $waiter, float $seconds, bool $kill = false): array {
    $holder->send()->expect('waiting')->line();
    $holder->line();
    $waiter->send()->expect('waiting')->awaitSleep();
    usleep(max(0, (int) ($seconds * 1e6)));

    $killedAt = now();
    $kill ? $holder->signal(SIGKILL) : $holder->send();
    $heldAt = $waiter->number();
    $cpu = $waiter->number();
    $freedAt = $kill ? $killedAt : $holder->send()->number();
    $waiter->send()->send()->line();
    return ['delay' => $heldAt - $freedAt, 'cpu' => $cpu];
};

$waiting = static function (string $backend, float $wakeUp, float $cpu) use ($contender, $handOver): Generator {
    $dsn = $backend === 'shm' ? shmDsn() : flockDsn();
    // Of random length, so that the samples do not fall in step with a waiter's timer.
    $pause = static fn (): float => random_int(20, 60) / 1e3;
    $afterRelease = static function (string $where) use ($contender, $handOver, $pause): Closure {
        [$holder, $waiter] = [$contender($where), $contender($where)];
        return static fn (): float => $handOver($holder, $waiter, $pause())['delay'];
    };
    $afterKill = static function (string $where) use ($contender, $handOver, $pause): Closure {
        $waiter = $contender($where);
        return static fn (): float => $handOver($contender($where), $waiter, $pause(), kill: true)['delay'];
    };
    $cpuPercent = static fn (string $where): float
        => 100 * $handOver($contender($where), $contender($where), 2.0)['cpu'] / 2.0;

    yield Measure::latency(
        "release to a sleeping waiter holding, $backend",
        $afterRelease($dsn),
        'blocking flock()',
        $afterRelease(tempPath()),
        Target::atMost($wakeUp),
    );
    yield Measure::latency(
        "SIGKILL to a sleeping waiter holding, $backend",
        $afterKill($dsn),
        'blocking flock()',
        $afterKill(tempPath()),
        Target::withinTimes(1.5),
        samples: 21,
    );
    yield new Row("a waiter's use of one core, $backend", Unit::Percent, $cpuPercent($dsn), Target::atMost($cpu));
};

$memory = static function (): Generator {
    // The allocators take memory a few pages at a time, so "flat" allows for that much.
    $flat = Target::atMost(256e3);
    $dsn = shmDsn();
    $growth = spawn(static function () use ($dsn): void {
        $before = 0;
        for ($i = -100_000; $i < 1_000_000; $i++) {
            $before = $i === 0 ? privateMemory() : $before;
            $lock = new RsLock("order:$i", backend: $dsn);
            $lock->acquire();
            $lock->release();
        }
        say(privateMemory() - $before);
    });
    yield new Row('growth of a worker over a million names', Unit::Bytes, $growth->number(), $flat);

    $fpm = startFpm();
    $worker = $fpm->request(static fn (): int => 0)->pid;
    $request = static function () use ($dsn): void {
        $lock = new RsLock(uniqueName(), backend: $dsn);
        $lock->acquire();
    };
    $fpm->repeat(1_000, $request);
    $before = privateMemory($worker);
    $fpm->repeat(10_000, $request);
    yield new Row('growth of a worker over 10,000 requests', Unit::Bytes, privateMemory($worker) - $before, $flat);
};

return static function () use ($uncontended, $growth, $waiting, $memory): Generator {
    yield from $uncontended();
    yield from $growth();
    yield from $waiting('shm', wakeUp: 0.0003, cpu: 1);
    yield from $waiting('flock', wakeUp: 0.0005, cpu: 0.2);
    yield from $memory();
};
