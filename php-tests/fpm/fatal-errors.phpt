--TEST--
A fatal error inside a call leaks nothing in the worker
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Fpm;

const REQUESTS = 5;
const SIZE = 2_000_000;

onEachBackend('queue table', function (string $dsn) {
    // With a fixed threshold, malloc gives each large block back at once.
    $fpm = new Fpm([], ['MALLOC_MMAP_THRESHOLD_' => '131072']);
    $table = new RsSharedTable('t', size: 64 << 20, backend: $dsn);
    $table->set('k', [str_repeat('v', SIZE), unserialize('O:7:"Unknown":0:{}')]);
    $queue = new RsQueue('q', size: 64 << 20, backend: $dsn);
    $queue->push($table->get('k'));
    $queue->pop(0)->fail('kept');

    $measure = function () {
        gc_mem_caches();
        return [getmypid(), privateMemory() - memory_get_usage(true)];
    };
    $usage = fn () => $fpm->request($measure)->result();
    // The signal that max_execution_time's timer sends.
    $timer = SIGPROF;
    $calls = ['update', 'destructor', 'consume', 'result', 'getMany', 'failed', 'foreach', 'setMany', 'nested get'];
    foreach ($calls as $call) {
        $script = function () use ($dsn, $call, $timer) {
            $table = new RsSharedTable('t', size: 64 << 20, backend: $dsn);
            $queue = new RsQueue('q', maxAttempts: 1, size: 64 << 20, backend: $dsn);
            $die = function () use ($timer) {
                set_time_limit(600);
                posix_kill(getmypid(), $timer);
                sleep(600);
            };
            $large = str_repeat('v', 2_000_000);
            $hooked = new ArrayObject();
            if (in_array($call, ['result', 'setMany'], true)) {
                eval('class Hooked { static $die; function __serialize() { (self::$die)(); } }');
                [Hooked::$die, $hooked] = [$die, new Hooked()];
            }
            if ($call === 'destructor') {
                eval('class Unknown { static $die; function __destruct() { (self::$die)(); } }');
                Unknown::$die = $die;
            } elseif ($call !== 'update') {
                spl_autoload_register($die);
            }
            if (in_array($call, ['consume', 'result'], true)) {
                $queue->forget('job');
                $queue->push($large, id: 'job');
            }
            match ($call) {
                'update' => $table->update('k', $die),
                'destructor' => $table->update('k', fn () => 'must not be stored'),
                'consume' => $queue->consume($die),
                'result' => $queue->consume(fn () => $hooked),
                'getMany' => $table->getMany(['k']),
                'failed' => $queue->failed(),
                'foreach' => iterator_to_array($table),
                'setMany' => $table->remember('a', fn () => $table->setMany(['b' => $large, 'c' => $hooked])),
                'nested get' => $table->remember('a', fn () => $table->get('k')),
            };
        };
        $crash = fn () => assertContains('Maximum execution time', $fpm->request($script)->output());
        $crash();
        [$worker, $before] = $usage();
        array_map($crash, range(1, REQUESTS));
        [$workerAfter, $after] = $usage();
        assertSame($worker, $workerAfter, "the worker after $call");
        assertBetween(-INF, SIZE * REQUESTS / 2, $after - $before, "growth after $call");
    }
    assertSame(SIZE, strlen($table->get('k')[0]));
});

$server = RsIpc\Tests\RedisServer::start();
[$dsn, $fpm] = [$server->dsn(), startFpm()];
$subscribers = fn () => preg_match_all('/ sub=[1-9]/', $server->command('CLIENT', 'LIST'));
foreach (['pop', 'await', 'wait', 'pop', 'await', 'wait'] as $call) {
    $request = $fpm->request(function () use ($dsn, $call) {
        $queue = new RsQueue($call, backend: $dsn);
        set_time_limit(600);
        match ($call) {
            'pop' => $queue->pop(),
            'await' => $queue->await($queue->push(1)),
            'wait' => (new RsAtomic('a', backend: $dsn))->wait(0),
        };
    });
    eventually(fn () => $subscribers() === 1, "$call() to subscribe");
    assertContains('Maximum execution time', $request->signal(SIGPROF)->output());
    eventually(fn () => $subscribers() === 0, "the subscription of $call() to end");
}
echo "ok\n";
?>
--EXPECT--
ok
