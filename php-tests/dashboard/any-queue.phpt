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

    if (in_array('list', $dashboard->read('overview')['capabilities'], true)) {
        [$jobs, $after] = [[], []];
        do {
            $page = $dashboard->read('jobs', ...['queue' => 'jobs', 'state' => 'failed'] + $after);
            array_push($jobs, ...$page['jobs']);
            $after = ['after' => rawurldecode((string) $page['next'])];
        } while ($page['next'] !== null);
    } else {
        $first = $dashboard->read('failed', queue: 'jobs');
        assertSame([25, false, 50], [count($first['jobs']), $first['isWhole'], $first['more']]);
        $longer = $dashboard->read('failed', queue: 'jobs', length: '50');
        assertSame([true, null], [$longer['isWhole'], $longer['more']]);
        $jobs = $longer['jobs'];
        foreach (['0', '401', 'many'] as $length) {
            assertSame(400, $dashboard->ask('GET', ['read' => 'failed', 'queue' => 'jobs', 'length' => $length])[0]);
        }
    }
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
