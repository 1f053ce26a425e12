--TEST--
Swoole's own classes give the same answers, and ours work in its processes and coroutines
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

if (!is_file((string) getenv('RSIPC_TEST_SWOOLE'))) {
    exit('skip set RSIPC_TEST_SWOOLE to the path of swoole.so');
}
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Swoole\Atomic;
use Swoole\Coroutine;


$ini = ['extension' => getenv('RSIPC_TEST_SWOOLE'), 'swoole.use_shortname' => 'Off'];
$cases = __DIR__ . '/cases.php';
spawn(function () use ($cases) {
    (require $cases)(new Swoole\Table(100), new Swoole\Atomic(5), new Swoole\Atomic\Long(5));
}, $ini)->result();

onEachBackend('table atomic queue semaphore', function (string $dsn) use ($ini) {
    spawn(function () use ($dsn) {
        $table = new RsIpc\Swoole\Table(64, name: 'counts', backend: $dsn);
        $table->column('hits', $table::TYPE_INT);
        $table->create();
        $workers = [];
        foreach (range(1, 4) as $number) {
            $workers[] = $worker = new Swoole\Process(function () use ($table) {
                array_map(fn () => $table->incr('page', 'hits'), range(1, 100));
            });
            $worker->start();
        }
        array_map(fn () => Swoole\Process::wait(), $workers);
        assertSame(400, $table->get('page', 'hits'));

        rsipc_on_wait(fn (float $seconds) => Coroutine::getCid() > 0
            ? Coroutine::sleep(max($seconds, 0.001))
            : usleep((int) ($seconds * 1e6)));
        // Swoole's own hooks warn where PHP has no curl.
        Coroutine::set(['hook_flags' => 0]);
        $seen = new ArrayObject(['count' => 0]);
        Coroutine\run(function () use ($dsn, $seen) {
            foreach (range(1, 20) as $number) {
                Coroutine::create(fn () => (new RsLock('count', backend: $dsn))->synchronized(function () use ($seen) {
                    $count = $seen['count'];
                    Coroutine::sleep(0.001);
                    $seen['count'] = $count + 1;
                }));
            }
            Coroutine::create(fn () => $seen['job'] = (new RsQueue('jobs', backend: $dsn))->pop()->payload());
            Coroutine::create(fn () => $seen['woken'] = (new Atomic(name: 'flag', backend: $dsn))->wait(-1));
            (new RsQueue('jobs', backend: $dsn))->push('work');
            (new Atomic(name: 'flag', backend: $dsn))->wakeup();
        });
        assertSame([20, 'work', true], [$seen['count'], $seen['job'], $seen['woken']]);

        $locks = array_map(fn ($name) => new RsLock($name, backend: $dsn), ['handed on', 'ended', 'running']);
        Coroutine\run(function () use ($locks) {
            Coroutine::create(fn () => $locks[0]->acquire());
            $request = Coroutine::create(fn () => [$locks[1]->acquire(), Coroutine::yield(), rsipc_end_request()]);
            $locks[2]->acquire();
            Coroutine::resume($request);
        });
        assertSame([true, false, true], array_map(fn ($lock) => $lock->isHeld(), $locks));
    }, $ini)->result();
});
echo "ok\n";
?>
--EXPECT--
ok
