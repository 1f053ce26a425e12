--TEST--
The dashboard pages through jobs and keys and acts on them, with any bytes and no object made
--FILE--
<?php

use RsIpc\Dashboard\Preview;
use RsIpc\Tests\Dashboard;

require __DIR__ . '/../support/bootstrap.php';

onEachBackend('queue list cancel pause stats table force', function (string $dsn) {
    $name = " <b>\xff\0%41+&/ ";
    $shown = ['text' => ' <b>\xff\x00%41+&/ ', 'ref' => rawurlencode($name)];
    $queue = new RsQueue($name, backend: $dsn);
    $dashboard = new Dashboard($dsn);

    $ids = $queue->pushMany(range(1, 60));
    [$listed, $after] = [[], []];
    do {
        $page = $dashboard->read('jobs', ...['queue' => $name, 'state' => 'ready'] + $after);
        assertBetween(1, 25, count($page['jobs']));
        array_push($listed, ...array_column(array_column($page['jobs'], 'id'), 'text'));
        $after = ['after' => rawurldecode((string) $page['next'])];
    } while ($page['next'] !== null);
    assertSame($ids, $listed);
    $queue->clear();

    // PHP would throw if it woke this DateTime up.
    $object = unserialize('O:8:"DateTime":1:{s:4:"date";s:4:"when";}', ['allowed_classes' => false]);
    $queue->push(['at' => $object], id: $name);
    $job = $queue->pop(0);
    $job->progress(0.5, "half\e");
    [$running] = $dashboard->read('running')['jobs'];
    assertSame([$shown, $shown], [$running['queue'], $running['id']]);
    assertSame([0.5, 'half\x1b'], [$running['progress'], $running['message']]);
    assertSame(gethostname() . ':' . getmypid(), $running['worker']);
    assertSame("{\n  at: DateTime {\n    date: \"when\"\n  }\n}", $running['payload']);

    $act = fn (string $action) => $dashboard->act($action, queue: $name, id: $name);
    assertSame([409, 409, 200], [$act('forget'), $act('retry'), $act('cancel')]);
    assertStatus($queue, $name, state: 'failed', error: 'cancelled');
    assertSame([200, 200], [$act('retry'), $act('pause')]);
    [$entry] = $dashboard->read('overview')['queues'];
    assertSame([$shown, true, 1, 1], [$entry['name'], $entry['paused'], $entry['ready'], $entry['failures']]);
    assertSame([200, 200, 409], [$act('resume'), $act('forget'), $act('forget')]);
    assertSame([false, null], [$queue->stats()['paused'], $queue->status($name)]);

    $table = new RsSharedTable($name, backend: $dsn);
    $table->setMany(['app:user:1' => 1, 'app:user:2' => 2, 'app:user:3' => 3, 'app:page:1' => 4, 'app:page:2' => 5]);
    $table->set("app:$name", $object, 1000);
    $keys = $dashboard->read('keys', table: $name);
    $prefixes = array_map(fn ($it) => [$it['name']['text'], $it['keys']], $keys['prefixes']);
    assertSame([6, true, [['app:user:', 3], ['app:page:', 2]]], [$keys['found'], $keys['isWhole'], $prefixes]);
    assertBetween(1, 1000, $keys['keys'][0]['ttl']);
    assertSame([null, null], array_column($dashboard->read('keys', table: $name, prefix: 'app:p')['keys'], 'ttl'));
    assertContains('DateTime {', $dashboard->read('value', table: $name, key: "app:$name")['value']);
    assertSame(404, $dashboard->ask('GET', ['read' => 'value', 'table' => $name, 'key' => 'gone'])[0]);

    foreach ([$name, str_repeat('long:', 30)] as $lockName) {
        $lock = new RsLock($lockName, detached: true, backend: $dsn);
        $lock->acquire();
        [$listed] = $dashboard->read('overview', holds: '1')['locks'];
        assertSame(200, $dashboard->act('unlock', lock: rawurldecode($listed['name']['ref'])));
        assertFalse($lock->isLocked());
    }

    (new RsAtomic('big', backend: $dsn))->set(PHP_INT_MAX);
    assertSame((string) PHP_INT_MAX, $dashboard->read('overview')['atomics'][0]['value']);
});

// Whatever a value is, its preview is short and valid.
$cycle = new stdClass();
[$cycle->a, $cycle->b, $cycle->c] = [$cycle, $cycle, $cycle];
$values = [$cycle, range(1, 100_000), str_repeat('€', 100_000), [random_bytes(100_000)], [NAN, -INF], '[[1]]'];
foreach ($values as $value) {
    assertBetween(1, 70_000, strlen(Preview::of($value)));
    assertBetween(1, 600, strlen(Preview::title($value)));
    assertSame(1, preg_match('//u', Preview::of($value) . Preview::title($value)));
}
assertContains('€€... (300,000 bytes in all)', Preview::of(str_repeat('€', 100_000)));
echo "ok\n";
?>
--EXPECT--
ok
