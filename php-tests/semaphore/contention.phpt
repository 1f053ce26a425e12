--TEST--
Processes never pass the limit, and a killed or forked holder changes nothing of that
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('semaphore', function (string $dsn) {
    $inside = tempFolder();
    $work = function () use ($dsn, $inside) {
        $semaphore = new RsSemaphore('pool', 3, backend: $dsn);
        hear();
        return array_map(static function () use ($semaphore, $inside) {
            $semaphore->acquire();
            touch($mark = "$inside/" . getmypid());
            usleep(200);
            $company = count(filesIn($inside));
            unlink($mark);
            return $semaphore->release() ? $company : fail('the hold was lost');
        }, range(1, 100));
    };
    $workers = array_map(fn () => spawn($work), range(1, 8));
    array_map(fn ($worker) => $worker->send(), $workers);
    assertBetween(2, 3, max(array_merge(...array_map(fn ($worker) => $worker->result(), $workers))));

    $holder = spawn(function () use ($dsn) {
        $semaphore = new RsSemaphore('pool', 3, backend: $dsn);
        $semaphore->acquire(permits: 2);
        if (pcntl_fork() === 0) {
            exit((int) $semaphore->release());
        }
        pcntl_wait($status);
        say($status);
        hear();
    })->expect('0');
    $semaphore = new RsSemaphore('pool', 3, backend: $dsn);
    assertSame(1, $semaphore->available());
    $waiter = spawnPermitWaiter($dsn, 'pool', 3, 3);
    $holder->kill();
    $waiter->expect('held')->kill();
    assertTrue($semaphore->tryAcquire(PATIENCE, 3));
});

onEachBackend('semaphore fair', function (string $dsn) {
    $first = spawnPermitHolder($dsn, 'pool', 3);
    $greedy = spawnPermitWaiter($dsn, 'pool', 3, 3);
    $modest = new RsSemaphore('pool', 3, backend: $dsn);
    eventually(fn () => !($modest->tryAcquire() && $modest->release()), 'small requests to be held back');
    $late = spawnPermitWaiter($dsn, 'pool', 3);
    assertTrue($first->send()->result());
    assertTrue($greedy->expect('held')->send()->result());
    assertTrue($late->expect('held')->send()->result());
});
echo "ok\n";
?>
--EXPECT--
ok
