--TEST--
A handler's exception is logged, kept with its place and trace, and retried by the job's back-off
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

function charge(string $card): never
{
    throw new RuntimeException("declined\nfor now", previous: new LogicException('no funds'));
}

onEachBackend('queue list', function (string $dsn) {
    ini_set('error_log', $log = tempPath());
    ini_set('zend.exception_ignore_args', '0');
    $producer = new RsQueue('jobs', maxAttempts: 5, backend: $dsn, backoff: [0, '0.05', 1000.0]);
    $queue = new RsQueue('jobs', backend: $dsn, backoff: [7]);
    $id = $producer->push('secret');
    $work = fn () => $queue->consume(fn (RsJob $job) => charge($job->payload()), 1, PATIENCE);
    $delay = fn () => $queue->jobs('delayed')[0]['dueAt'] - microtime(true);

    $work();
    assertStatus($queue, $id, state: 'ready', error: "RuntimeException: declined\nfor now");
    $place = __FILE__ . ':' . ((new ReflectionFunction('charge'))->getStartLine() + 2);
    $trace = $queue->status($id)['trace'];
    assertSame($place, strtok($trace, "\n"));
    assertContains("\n#0 " . __FILE__, $trace);
    assertContains("): charge()\n#1 [internal function]: {closure", $trace);
    assertContains("\nCaused by LogicException: no funds at $place\n", $trace);
    assertFalse(str_contains($trace, 'secret'), 'an argument in the trace');
    assertSame($trace, $queue->jobs('ready')[0]['trace']);
    [$line] = $lines = file($log);
    assertSame(1, count($lines));
    $threw = 'threw "RuntimeException: declined\nfor now"';
    assertContains("the job \"$id\" in the queue \"jobs\" $threw at \"$place\", on attempt 1", $line);

    $start = now();
    $work();
    $work();
    assertBetween(0.05, INF, now() - $start, 'the second delay');
    assertBetween(900, 1000.1, $delay());

    // The trace goes with its error, and the last delay repeats.
    $queue->clear();
    $id = (new RsQueue('jobs', maxAttempts: null, backend: $dsn, backoff: [0, 500]))->push('secret');
    $work();
    $queue->pop(0)->retry();
    assertFalse(isset($queue->status($id)['trace']));
    $work();
    assertBetween(400, 500.1, $delay());

    // Whatever a script has made of an exception's properties.
    $queue->clear();
    $id = (new RsQueue('jobs', maxAttempts: 1, backend: $dsn))->push(1);
    $queue->consume(function () {
        $odd = new class ('odd') extends Exception {
            public function strip(): void
            {
                unset($this->file, $this->line);
            }
        };
        $odd->strip();
        (new ReflectionProperty(Exception::class, 'previous'))->setValue($odd, $odd);
        (new ReflectionProperty(Exception::class, 'trace'))->setValue($odd, [1, ['line' => 'x', 'file' => []]]);
        throw $odd;
    }, 1);
    assertContains(":0\n#0 [internal function]: ()\nCaused by Exception@anonymous: odd", $queue->status($id)['trace']);
    $queue->requeue($id);
    assertFalse(isset($queue->status($id)['trace']));
});
echo "ok\n";
?>
--EXPECT--
ok
