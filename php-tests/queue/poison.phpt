--TEST--
A job that kills every worker, or cannot be decoded, ends up failed with its reason and blocks nothing
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

class Undecodable
{
    public function __wakeup(): void
    {
        throw new DomainException('from an old release');
    }
}

onEachBackend('queue lookup failed counts', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    [$poison, $healthy] = [$queue->push('poison'), $queue->push('healthy')];
    $work = fn ()
        => spawn(function () use ($dsn) {
            (new RsQueue('jobs', backend: $dsn))->consume(
                fn (RsJob $job) => $job->payload() === 'poison' ? posix_kill(getmypid(), SIGKILL) : 'fine',
            );
        });
    assertSame(137, $work()->wait());
    assertSame(137, $work()->wait());
    $start = now();
    assertSame(137, $work()->wait());
    assertBetween(0.4, INF, now() - $start, 'the back-off after a second death');
    assertThrows(RsJobFailedException::class, fn () => $queue->await($poison, PATIENCE), 'The worker died');
    assertStatus($queue, $poison, attempts: 3);
    assertSame('fine', $queue->await($healthy, 0));
    $queue->clear();

    ini_set('error_log', tempPath());
    $reason = 'The payload cannot be decoded. DomainException: from an old release';
    [$popped, $consumed, $healthy] = array_map($queue->push(...), [new Undecodable(), [new Undecodable()], 'healthy']);
    assertThrows(DomainException::class, fn () => $queue->pop(0)->payload());
    assertSame(2, $queue->consume(fn (RsJob $job) => $job->payload(), idleTimeout: 0));
    $entry = ['payload' => null, 'error' => $reason];
    assertSame([$popped => $entry, $consumed => $entry], $queue->failed());
    assertSame('healthy', $queue->await($healthy, 0));

    $wary = new RsQueue('jobs', allowedClasses: false, backend: $dsn);
    $wary->requeue($popped);
    $job = $wary->pop(0);
    $job->ack(new Undecodable());
    $seen = [$job->payload(), $wary->await($popped), $wary->status($popped)['result']];
    foreach ([...$seen, $wary->failed()[$consumed]['payload'][0]] as $object) {
        assertSame(__PHP_Incomplete_Class::class, $object::class);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
