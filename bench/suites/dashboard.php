<?php

declare(strict_types=1);

namespace RsIpc\Bench;

use Closure;
use Generator;
use RsIpc\Tests\Dashboard;
use RsLock;
use RsQueue;
use RsSharedTable;

$fill = static function (string $dsn): void {
    $queue = new RsQueue('jobs', backend: $dsn);
    for ($batch = 0; $batch < 100; $batch++) {
        $queue->pushMany(array_fill(0, 10_000, ['to' => 'ada@example.com']), delay: $batch < 10 ? 3600 : 0);
    }
    for ($i = 0; $i < 1000; $i++) {
        $queue->pop(0)?->fail('no such mailbox');
    }
    $table = new RsSharedTable('cache', backend: $dsn);
    for ($i = 0; $i < 100_000; $i++) {
        (new RsLock("order:$i", ttl: 3600, detached: true, backend: $dsn))->acquire();
        $table->set("user:$i", $i);
    }
};

$timeOf = static function (Closure $request): float {
    $start = now();
    $request();
    return now() - $start;
};

return static function () use ($fill, $timeOf): Generator {
    $backends = [
        'shm' => static fn (): string => shmDsn() . '?max_size=1G',
        'disk' => localDsn(...),
        'Redis' => static fn (): string => redisDsn(),
    ];
    foreach ($backends as $name => $newDsn) {
        yield from scoped(static function () use ($name, $newDsn, $fill, $timeOf): array {
            $fill($dsn = $newDsn());
            $dashboard = new Dashboard($dsn);
            $jobs = static fn (string $state): array => $dashboard->read('jobs', queue: 'jobs', state: $state);
            $requests = [
                "overview of 1M jobs, 100,000 locks and keys on $name" => static fn (): array
                    => $dashboard->read('overview', holds: '1'),
                '  its problems' => static fn (): array => $dashboard->read('findings'),
                '  a search for a lock' => static fn (): array
                    => $dashboard->read('overview', holds: '1', filter: 'order:99999'),
                '  a page of ready jobs' => static fn (): array => $jobs('ready'),
                '  a page of delayed jobs' => static fn (): array => $jobs('delayed'),
                '  a page of failed jobs' => static fn (): array => $jobs('failed'),
                '  keys by prefix' => static fn (): array
                    => $dashboard->read('keys', table: 'cache', prefix: 'user:999'),
            ];
            $rows = [];
            foreach ($requests as $work => $request) {
                $time = Measure::median(array_map(static fn (): float => $timeOf($request), range(1, 9)));
                $rows[] = new Row($work, Unit::Seconds, $time, Target::atMost(0.2));
            }

            // Each sample is as long as the page's interval, and has one update in it or none.
            [$queue, $lock] = [new RsQueue('jobs', keep: 0, backend: $dsn), new RsLock('writer', backend: $dsn)];
            $write = static function () use ($queue, $lock): float {
                for ([$start, $rounds] = [now(), 0]; now() < $start + 2; $rounds++) {
                    $lock->acquire();
                    $queue->push(1);
                    $queue->pop(0)?->ack();
                    $lock->release();
                }
                return (now() - $start) / $rounds;
            };
            $watched = static function () use ($dashboard, $write): float {
                $update = $dashboard->send('GET', ['read' => 'overview', 'holds' => '1']);
                $time = $write();
                assertContains('200 OK', (string) stream_get_contents($update));
                return $time;
            };
            $work = '  a lock and a job, while the page is open';
            return [...$rows, Measure::latency($work, $watched, 'with it closed', $write, Target::times(0.95), 5)];
        });
    }
};
