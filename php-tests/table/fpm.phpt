--TEST--
A table outlives requests, also those that die of the memory limit while reading it
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$dsn = shmDsn();
$table = new RsSharedTable('t', 128 << 20, backend: $dsn);
$table->set('large', array_fill(0, 100_000, ['twenty bytes of text']));
$fpm = startFpm();

$fpm->repeat(5, fn () => (new RsSharedTable('t', backend: $dsn))->increment('requests'));
assertSame(5, $table->get('requests'));

$exhaust = function () use ($dsn) {
    ini_set('memory_limit', '4M');
    (new RsSharedTable('t', backend: $dsn))->get('large');
};
$memory = [];
for ($i = 0; $i < 12; $i++) {
    $request = $fpm->request($exhaust);
    assertContains('Allowed memory size', $request->output());
    $memory[] = privateMemory($request->pid);
}
assertBetween(-INF, 8 << 20, $memory[11] - $memory[1], 'growth over ten values of 2 MB');

// The worker survives one allocation that is far past the limit, and a great many small ones.
$table->setMany(['string' => str_repeat('x', 20 << 20), 'list' => array_fill(0, 2_000_000, true)]);
$table->setMany(array_fill(0, 2000, str_repeat('x', 10_000)));
foreach ([['string'], ['list'], range(0, 1999)] as $keys) {
    $starved = $fpm->request(function () use ($dsn, $keys) {
        ini_set('memory_limit', '4M');
        (new RsSharedTable('t', backend: $dsn))->getMany($keys);
    });
    assertContains('Allowed memory size', $starved->output());
    assertSame($request->pid, $starved->pid, 'the worker');
}
assertSame(5, $fpm->request(fn () => (new RsSharedTable('t', backend: $dsn))->get('requests'))->result());
echo "ok\n";
?>
--EXPECT--
ok
