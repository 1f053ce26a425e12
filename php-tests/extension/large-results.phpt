--TEST--
getMany(), failed() and foreach hold little outside memory_limit, and PHP reports reaching it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

ini_set('memory_limit', '512M');
const COUNT = 160;
const SIZE = 500_000;

function valueOf(int $number): string
{
    return $number % 5 === 0 ? "small $number" : $number . str_repeat('v', SIZE);
}

onEachBackend('queue table', function (string $dsn) {
    $table = new RsSharedTable('t', size: 128 << 20, backend: $dsn);
    $queue = new RsQueue('q', size: 128 << 20, backend: $dsn);
    [$values, $failed] = [[], []];
    for ($number = 0; $number < COUNT; $number++) {
        $table->set("k$number", $values["k$number"] = valueOf($number));
        $queue->push(valueOf($number), id: "j$number");
        $queue->pop(0)->fail("reason $number");
        $failed["j$number"] = ['payload' => valueOf($number), 'error' => "reason $number"];
    }

    // Whole and in order, however many pages it takes.
    assertTrue($values === $table->getMany(['absent', ...array_keys($values), 'absent too']));
    assertTrue($values == iterator_to_array($table));
    assertTrue($failed === $queue->failed(PHP_INT_MAX));
    assertTrue(array_slice($failed, 0, 77) === $queue->failed(77));

    foreach (['getMany', 'failed', 'foreach'] as $call) {
        $keys = array_keys($values);
        $child = spawn(function () use ($dsn, $call, $keys) {
            $table = new RsSharedTable('t', size: 128 << 20, backend: $dsn);
            $queue = new RsQueue('q', size: 128 << 20, backend: $dsn);
            $peak = fn () => 1024 * (int) strstr(strstr(file_get_contents('/proc/self/status'), 'VmHWM:'), ' ');
            $before = $peak();
            register_shutdown_function(function () use ($peak, $before) {
                ini_set('memory_limit', '-1');
                say(error_get_last()['message']);
                say($peak() - $before);
            });
            ini_set('display_errors', '0');
            match ($call) {
                'getMany' => $table->getMany($keys),
                'failed' => $queue->failed(1000),
                'foreach' => iterator_to_array($table),
            };
        }, ['memory_limit' => '8M']);
        assertContains('Allowed memory size of 8388608 bytes', $child->line());
        assertBetween(0, 40 << 20, $child->number(), "peak growth in $call, of 64 MB stored");
    }
});

// Jobs that one patrol fails have one time, which a page may end in the middle of.
$dsn = shmDsn();
$queue = new RsQueue('q', maxAttempts: 1, backend: $dsn);
$ids = array_map(fn () => $queue->push(str_repeat('p', 300_000)), range(1, 12));
spawn(function () use ($dsn) {
    $queue = new RsQueue('q', backend: $dsn);
    $jobs = array_map(fn () => $queue->pop(0), range(1, 12));
    say('taken');
    hear();
})->expect('taken')->kill();
eventually(fn () => $queue->counts()['failed'] === 12, 'the jobs to fail');
assertSame([], array_diff($ids, array_keys($queue->failed(12))));
echo "ok\n";
?>
--EXPECT--
ok
