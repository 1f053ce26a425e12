--TEST--
rsipc move takes jobs to and from a broker, and loses none when it is killed
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$move = fn (string $from, string $to, string ...$more) => rsipcCommand($from, 'move', 'jobs', "--to=$to", ...$more);

onEachBackend('broker', function (string $broker) use ($move) {
    [$first, $last] = [shmDsn(), shmDsn()];
    $queue = new RsQueue('jobs', backend: $first);
    $queue->push('fails', id: 'failed');
    $queue->pop(0)->fail('reason');
    $queue->pushMany(range(1, 40));
    $priority = backendHas('priority') ? 1 : 0;
    $queue->push(new ArrayObject([1]), id: "urgent \xff", priority: $priority);
    foreach ([[$first, $broker], [$broker, $last]] as [$from, $to]) {
        $target = new RsQueue('jobs', backend: $to);
        $mover = new RsIpc\Tests\Child($move($from, $to));
        eventually(fn () => $target->counts()['ready'] > 0, 'the first job to arrive');
        $mover->kill();
        runCommand($move($from, $to));
        assertCounts(new RsQueue('jobs', backend: $from));
        assertSame(['payload' => 'fails', 'error' => 'reason'], $target->failed()['failed']);
    }
    $urgent = current(array_filter($target->jobs('ready', 200), fn (array $job) => is_object($job['payload'])));
    assertSame([[1], $priority], [$urgent['payload']->getArrayCopy(), $urgent['priority']]);
    $numbers = array_filter(drain($target), is_int(...));
    assertBetween(40, backendHas('lookup') ? 40 : 42, count($numbers), 'jobs, with one more for a kill');
    sort($numbers);
    assertSame(range(1, 40), array_values(array_unique($numbers)));

    // A job that cannot move stops the move, and stays.
    $queue->push(new ArrayObject(), id: 'object');
    assertContains('only payload=php', runCommand($move($first, "$broker&payload=json"), status: 1));
    $queue->forget('object');
    $queue->push(['a' => 1], group: 'g', id: 'grouped');
    assertContains('has no groups', runCommand($move($first, $broker), status: 1));
    assertSame([['a' => 1]], drain($queue));
    $queue->push(['a' => 1]);
    runCommand($move($first, "$broker&payload=json"));
    assertContains('payload=raw', runCommand($move($broker, $last), status: 1));
    runCommand($move("$broker&payload=raw", $last));
    assertSame(['{"a":1}'], drain($target));

    $source = new RsQueue('jobs', backend: $broker);
    $source->push('stays');
    $alias = str_replace('127.0.0.1', 'localhost', $broker);
    foreach ([$broker, $alias] as $to) {
        assertContains('another back end', runCommand($move($broker, $to), status: 2));
    }
    if (backendHas('lookup')) {
        $other = (strstr($broker, ':', true) . 'Dsn')() . strstr($broker, '&status=');
        assertContains('status= of its own', runCommand($move($broker, $other), status: 2));
    }
    assertCounts($source, ready: 1);

    $source->push('later', 3600);
    assertContains('1 jobs moved and 1 left', runCommand($move($broker, $last, '--timeout=0.1'), status: 1));
});
echo "ok\n";
?>
--EXPECT--
ok
