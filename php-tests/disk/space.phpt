--TEST--
The file gives its space back, and the log stays bounded beside a long reader
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

extension_loaded('pdo_sqlite') || exit('skip needs pdo_sqlite');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = localDsn();
$file = queueFileOf($dsn);
$size = function (string $suffix = '') use ($file) {
    clearstatcache();
    return filesize($file . $suffix);
};
$queue = new RsQueue('jobs', keep: 0, backend: $dsn);
$payload = str_repeat('p', 100_000);
foreach ([fn () => drain($queue), $queue->clear(...)] as $empty) {
    $queue->pushMany(array_fill(0, 300, $payload));
    assertBetween(30e6, 33e6, $size(), 'the file with a backlog');
    $empty();
    assertBetween(0, 3e6, $size(), 'the file after it');
    assertBetween(0, 9e6, $size('-wal'), 'the log after it');
}

$queue->push('stays', 3600, 'delayed');
$queue->push('runs', group: 'group');
$running = $queue->pop(0);
$other = spawn(function () use ($dsn) {
    $queue = new RsQueue('jobs', backend: $dsn);
    say($queue->counts()['running']);
    $queue->push(hear(), group: 'group');
})->expect('1');
$reader = new PDO("sqlite:$file");
$reader->exec('BEGIN');
$count = fn () => $reader->query('SELECT count(*) FROM jobs')->fetchColumn();
assertSame(2, $count());
for ($written = 0; $written < 80e6; $written += 1e6) {
    $queue->push(str_repeat('p', 1_000_000));
    $queue->pop(0)->ack();
    assertBetween(0, 40e6, $size('-wal'), 'the log');
}
assertSame([2, 'ok'], [$count(), $reader->query('PRAGMA integrity_check')->fetchColumn()], 'what the reader sees');
$other->send('follows')->result();
$count = $reader = null;
$running->ack();
assertSame(['follows'], spawn(fn () => drain(new RsQueue('jobs', backend: $dsn)))->result());
assertCounts($queue, delayed: 1);

$queue->destroy();
assertSame([], filesIn(dirname($file)));
echo "ok\n";
?>
--EXPECT--
ok
