<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use Illuminate\Database\SQLiteConnection;
use Illuminate\Foundation\Application;
use Illuminate\Queue\DatabaseQueue;
use PDO;
use RsException;
use RsIpc\Tests\Child;
use RsQueue;

$payload = str_repeat('p', 100);

/** @return Closure(int): void */
$cycles = static fn (RsQueue $queue): Closure
    => static function (int $n) use ($queue, $payload): void {
        for ($i = 0; $i < $n; $i++) {
            $queue->push($payload);
            $queue->pop(0)?->ack();
        }
    };

$againstLaravel = static function (string $sync) use ($cycles, $payload): Row {
    require_once 'Illuminate/autoload.php';
    mkdir($folder = tempPath('/var/tmp'));
    $pdo = new PDO("sqlite:$folder/database.sqlite");
    $pdo->exec(<<<SQL
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = $sync;
        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, queue VARCHAR, payload TEXT, attempts INTEGER,
            reserved_at INTEGER, available_at INTEGER, created_at INTEGER
        );
        CREATE INDEX jobs_queue_index ON jobs (queue);
        SQL);
    $laravel = new DatabaseQueue(new SQLiteConnection($pdo), 'jobs');
    $laravel->setContainer(new Application());
    return Measure::speed(
        "push + pop + ack of 100 B on disk, sync=$sync",
        $cycles(new RsQueue('jobs', backend: localDsn($sync))),
        "Laravel's database queue on SQLite",
        static function (int $n) use ($laravel, $payload): void {
            for ($i = 0; $i < $n; $i++) {
                $laravel->pushRaw($payload);
                $laravel->pop()?->delete();
            }
        },
        Target::times(2),
    );
};

/** @return array{float, int} jobs a second, and errors, of processes that all push, and may pop and ack too */
$together = static function (int $processes, bool $pops) use ($payload): array {
    $dsn = localDsn('full');
    $work = static function () use ($dsn, $payload, $pops): array {
        $queue = new RsQueue('jobs', backend: $dsn);
        $queue->push($payload);
        say('ready');
        [$end, $jobs, $errors] = [floatval(hear()), 0, 0];
        while (now() < $end) {
            try {
                $queue->push($payload);
                ($pops ? $queue->pop(0) : null)?->ack();
                $jobs++;
            } catch (RsException) {
                $errors++;
            }
        }
        return [$jobs, $errors];
    };
    $children = array_map(static fn (): Child => spawn($work)->expect('ready'), range(1, $processes));
    $end = now() + 1;
    array_map(static fn (Child $child): Child => $child->send((string) $end), $children);
    /** @var list<array{int, int}> $results */
    $results = array_map(static fn (Child $child): mixed => $child->result(), $children);
    return [(float) array_sum(array_column($results, 0)), (int) array_sum(array_column($results, 1))];
};

$crowds = static function () use ($together): Generator {
    $cases = [
        ['push + pop + ack on disk, 16 processes', 16, '2 processes', 2, true, 0.5],
        ['push on disk, 8 processes', 8, '1 process', 1, false, 2.0],
    ];
    foreach ($cases as [$work, $many, $peer, $few, $pops, $ratio]) {
        [$ours, $theirs, $errors] = [[], [], 0];
        for ($round = 0; $round < 3; $round++) {
            [$ours[], $failed] = $together($many, $pops);
            $theirs[] = $together($few, $pops)[0];
            $errors += $failed;
        }
        [$rate, $peerRate] = [Measure::median($ours), Measure::median($theirs)];
        yield new Row($work, Unit::PerSecond, $rate, Target::times($ratio), $peer, $peerRate);
        yield new Row('  errors', Unit::Count, $errors, Target::atMost(0));
    }
};

$wakeUp = static function (): Row {
    $dsn = localDsn('full');
    $queue = new RsQueue('jobs', backend: $dsn);
    $worker = spawn(static function () use ($dsn): never {
        $queue = new RsQueue('jobs', backend: $dsn);
        while (true) {
            say('waiting');
            $job = $queue->pop();
            say(now());
            $job?->ack();
        }
    });
    $samples = [];
    while (count($samples) < 51) {
        $worker->expect('waiting')->awaitSleep();
        usleep(mt_rand(1000, 5000));
        $start = now();
        $queue->push('job');
        $samples[] = $worker->number() - $start;
    }
    $worker->expect('waiting')->kill();
    $work = 'push to a sleeping worker on disk, sync included';
    return new Row($work, Unit::Seconds, Measure::median($samples), Target::atMost(0.002));
};

$backlog = static function () use ($cycles, $payload): Row {
    // With no sync to hide it, the difference shows most.
    $dsn = localDsn('normal');
    [$full, $empty] = [new RsQueue('backlog', backend: $dsn), new RsQueue('empty', backend: $dsn)];
    $batch = array_fill(0, 50_000, $payload);
    for ($i = 0; $i < 20; $i++) {
        $full->pushMany($batch);
    }
    $work = 'a job on disk, a million ready';
    return Measure::speed($work, $cycles($full), 'an empty queue', $cycles($empty), Target::times(0.5));
};

return static function () use ($againstLaravel, $crowds, $wakeUp, $backlog): Generator {
    yield $againstLaravel('full');
    yield $againstLaravel('normal');
    yield from $crowds();
    yield $wakeUp();
    yield $backlog();
};
