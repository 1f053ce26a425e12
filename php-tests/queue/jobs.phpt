--TEST--
jobs() lists each state page by page, and changes nothing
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

onEachBackend('queue list', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $idsIn = fn (string $state, mixed ...$paging) => array_column($queue->jobs($state, ...$paging), 'id');
    $start = microtime(true);
    foreach (['done', 'failed', 'running'] as $id) {
        $queue->push(["for $id"], id: $id, priority: 3, group: $id);
    }
    $queue->pop(0)->ack('result');
    $queue->pop(0)->fail('reason');
    $running = $queue->pop(0);
    $running->progress(0.5, 'half');
    $queue->push(new Undecodable(), id: 'held', group: 'running');
    $queue->push(null, 7200, 'last');
    $queue->push(null, 3600, 'later', -1);
    $queue->pushMany(['7' => 1, 'b' => 2, 'a' => 3]);
    $queue->push(0, id: 'urgent', priority: 1);

    [$job] = $queue->jobs('running');
    assertSame($queue->status('running'), array_slice($job, 0, 6));
    assertSame(
        ['running', ['for running'], 3, 'running', gethostname() . ':' . getmypid()],
        [$job['id'], $job['payload'], $job['priority'], $job['group'], $job['worker']],
    );
    assertBetween($start - 0.1, microtime(true) + 0.1, $job['pushedAt']);
    [$job] = $queue->jobs('done');
    assertSame(
        ['result', null, 3, 'done', null, null],
        [$job['result'], $job['payload'], $job['priority'], $job['group'], $job['dueAt'], $job['worker']],
    );
    [$job] = $queue->jobs('failed');
    assertSame(['reason', ['for failed'], null], [$job['error'], $job['payload'], $job['worker']]);
    assertSame(['later', 'last', 'held'], $idsIn('delayed'));
    [$later, , $held] = $queue->jobs('delayed');
    assertBetween(3599.9, 3600.1, $later['dueAt'] - $later['pushedAt']);
    assertSame([null, 'delayed', null], [$later['group'], $held['state'], $held['payload']]);

    assertSame([[], [0, 1]], [$queue->jobs('ready', 0), array_column($queue->jobs('ready', 2), 'payload')]);
    $cursor = $queue->jobs('ready', 2)[1]['cursor'];
    assertSame($cursor, json_decode(json_encode($cursor)));
    $queue->pop(0)->ack();
    $queue->pop(0)->ack();
    assertSame(['b', 'a'], $idsIn('ready', after: $cursor), 'jobs after one that has gone');
    assertCounts($queue, ready: 2, delayed: 3, running: 1, failed: 1);

    foreach (['', 'ready:', 'ready:zz', 'b', $later['cursor']] as $bad) {
        assertThrows(ValueError::class, fn () => $queue->jobs('ready', after: $bad), '($after)');
    }
    assertThrows(ValueError::class, fn () => $queue->jobs('waiting'), '($state)', "'ready'");
    assertThrows(ValueError::class, fn () => $queue->jobs('ready', -1), '($limit)');

    $queue->clear();
    $ids = $queue->pushMany(array_fill(0, 250, str_repeat('x', 20_000)));
    assertSame($ids, $idsIn('ready', PHP_INT_MAX));
    $jobs = array_map(fn () => $queue->pop(0), $ids);
    $listed = $idsIn('running', PHP_INT_MAX);
    assertSame([250, []], [count($listed), array_diff($ids, $listed)]);
});
echo "ok\n";
?>
--EXPECT--
ok
