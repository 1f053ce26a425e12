--TEST--
The dashboard counts, lists and retries failed jobs on every back end, brokers too
--FILE--
<?php

use RsIpc\Tests\Dashboard;

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue failed', function (string $dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    $dashboard = new Dashboard($dsn, '--queue=jobs');
    foreach (range(1, 27) as $number) {
        $queue->push($number);
        $queue->pop(PATIENCE)->fail('no');
    }
    eventually(fn () => $dashboard->read('overview', holds: '1')['queues'][0]['failed'] === 27, 'the count');
    assertSame([], array_diff(array_column($dashboard->read('findings'), 'check'), ['volatile', 'permissions']));

    [$jobs, $after] = [[], []];
    do {
        $page = $dashboard->read('jobs', ...['queue' => 'jobs', 'state' => 'failed'] + $after);
        array_push($jobs, ...$page['jobs']);
        $after = ['after' => rawurldecode((string) $page['next'])];
    } while ($page['next'] !== null);
    assertSame(range(1, 27), array_map(intval(...), array_column($jobs, 'payload')));
    assertSame(200, $dashboard->act('retry', queue: 'jobs', id: $jobs[26]['id']['text']));
    assertSame(27, $queue->pop(PATIENCE)->payload());

    $canPause = in_array('pause', $dashboard->read('overview')['capabilities'], true);
    assertSame($canPause ? 200 : 400, $dashboard->act('pause', queue: 'jobs'));
});
echo "ok\n";
?>
--EXPECT--
ok
