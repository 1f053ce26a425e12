--TEST--
A worker keeps few descriptors however many namespaces it meets, yet reopens none of 100 tables
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

foreach (range(1, 50) as $namespace) {
    $dsn = shmDsn();
    assertTrue(canAcquire($dsn, 'job'));
    foreach (range(1, 20) as $name) {
        (new RsSharedTable("t$name", 64 << 10, backend: $dsn))->set('key', $name);
    }
}
assertBetween(1, 256, openDescriptors(), 'descriptors');

// Each opening draws a process id from the header.
$dsn = shmDsn();
$openings = [];
foreach ([1, 2] as $round) {
    foreach (range(1, 100) as $name) {
        (new RsSharedTable("t$name", 64 << 10, backend: $dsn))->increment('key');
        $openings[$round][] = file_get_contents(folderOf($dsn) . "/t$name.table", offset: 20, length: 4);
    }
}
assertSame($openings[1], $openings[2]);
echo "ok\n";
?>
--EXPECT--
ok
