--TEST--
What gets into a DSN by accident is refused on every scheme, and odd names that are meant still work
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$name = uniqueName();
defer(fn () => array_map(remove(...), glob("/dev/shm/rsipc-$name*")));
$folder = tempFolder();
$socket = "$folder/no.sock";
$starts = [
    "shm://$name",
    "shm://$folder/a",
    "flock://$folder/a",
    "sysv://$name",
    "redis+unix://$socket",
    "redis+unix://$socket?prefix=shop:",
];
$mistakes = [
    ' # note' => 'comment',
    ' ; note' => 'comment',
    ' // note' => 'comment',
    ';timeout=1' => 'not a valid DSN',
    ' timeout=1' => 'out of place',
    '${APP}' => 'variable',
    '-$APP' => 'variable',
    '$(whoami)' => 'variable',
    '{{ app }}' => 'placeholder',
    '%env(APP)%' => 'placeholder',
    '<name>' => 'placeholder',
    '"' => 'quote',
    "'" => 'quote',
    '”' => 'quote',
    ',' => 'stray',
    "\nx" => 'line break',
    "\u{200b}" => 'invisible',
];
$faults = [
    "shm://$name&timeout=1" => 'Put ? before the first option',
    "flock://$folder/a&keep=1" => 'Put ? before the first option',
    "sysv://$name&key=1" => 'Put ? before the first option',
    "redis+unix://$socket?prefix=a?timeout=1" => '& before each other one',
    "shm://$name#note" => 'comment',
    "\"shm://$name\"" => 'quote',
    "redis+unix://$socket?prefix='shop:'" => 'quote',
    '${RSIPC_BACKEND}' => 'variable',
    "redis+unix://$socket?prefix" => 'INI file',
    "shm://$name?user" => '"user" has no value',
];
foreach ($starts as $start) {
    foreach ($mistakes as $mistake => $cause) {
        $faults[$start . $mistake] = $cause;
    }
}
foreach ($faults as $dsn => $cause) {
    assertThrows(ValueError::class, fn () => new RsSemaphore('job', backend: $dsn), $cause);
}
assertSame([[], []], [filesIn($folder), glob("/dev/shm/rsipc-$name*")], 'what the mistakes made');

$dsn = "redis+unix://$socket?sentinel_password=a&hunter2";
$refusal = assertThrows(ValueError::class, fn () => new RsLock('job', backend: $dsn), '%26');
assertFalse(str_contains($refusal->getMessage(), 'hunter2'), 'a part of the password is shown');

foreach (['.v2_a', ' my app', ':prod', '-café', '+1', '(old)', '%23%24x%26'] as $suffix) {
    assertTrue(canAcquire("shm://$name$suffix", 'job'));
    assertTrue(is_dir("/dev/shm/rsipc-$name" . rawurldecode($suffix)), $suffix);
}
foreach (['R&D', "o'brien", 'env=prod', 'c$', 'C#', '100%', 'a,b', 'me@host'] as $part) {
    assertTrue(canAcquire("flock://$folder/$part/locks", 'job') && is_dir("$folder/$part/locks"), $part);
}
$server = RsIpc\Tests\RedisServer::start();
foreach (['prefix={shop}:', 'prefix=shop#', 'lock_prefix='] as $option) {
    assertTrue(canAcquire("redis://{$server->address()}?$option", 'job'), $option);
}
echo "ok\n";
?>
--EXPECT--
ok
