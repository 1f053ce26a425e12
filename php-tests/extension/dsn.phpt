--TEST--
A DSN works as people type it, and a bad one names its fault
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

$name = uniqueName();
$folder = "/dev/shm/rsipc-$name";
defer(fn () => remove($folder));
$lock = new RsLock('job', backend: "shm://$name");
$lock->acquire();
assertTrue(is_file("$folder/locks"));

$spellings = ["SHM://$name", " shm://$name\n", "shm://$name/", "shm://$folder", "Shm://$folder/?timeout=0.5"];
foreach (['1048576', '64M', '64m', '1G', '1.5g', '512MB', '512 MiB'] as $size) {
    $spellings[] = "shm://$name?max_size=$size";
}
foreach ($spellings as $dsn) {
    $same = new RsLock('job', backend: $dsn);
    assertThrows(RsDeadlockException::class, fn () => $same->acquire(PATIENCE));
}

foreach (['shm', 'flock'] as $scheme) {
    $parent = tempFolder();
    $spaced = new RsLock('job', backend: "$scheme://$parent/my locks");
    $spaced->acquire();
    assertSame(['my locks'], filesIn($parent));
    $same = new RsLock('job', backend: '  ' . strtoupper($scheme) . "://$parent/my%20locks/ ");
    assertThrows(RsDeadlockException::class, fn () => $same->acquire(PATIENCE));
}

$unused = tempPath();
$faults = [
    '' => '$backend',
    'shm' => '$backend',
    $unused => '$backend',
    'memcached://localhost' => 'memcached',
    'flock://' => 'folder',
    'flock://relative/folder' => 'flock://',
    "shm://$unused?colour=red" => 'colour',
    "shm://$unused?keep=1" => 'keep',
    "shm://$unused?locks=0" => 'locks',
    "shm://$unused?locks=many" => 'locks',
    "shm://$unused?locks=99999999999999" => 'locks',
    "shm://$unused?max_size=0" => 'max_size',
    "shm://$unused?max_size=1023K" => 'at least 1M',
    "shm://$unused?max_size=-1G" => 'max_size',
    "shm://$unused?max_size=lots" => 'max_size',
    "shm://$unused?max_size=99999999999T" => 'max_size',
    "shm://$unused?timeout=-1" => 'timeout',
    "shm://$unused?timeout=NaN" => 'timeout',
    "shm://$unused?user=no-such-user" => 'no-such-user',
    "flock://$unused?group=no-such-group" => 'no-such-group',
    "flock://$unused?keep=perhaps" => 'keep',
    "shm://$unused%00" => '$backend',
    "shm://$unused\0" => '$backend',
    "shm://$unused\xff" => '$backend',
];
foreach ($faults as $dsn => $cause) {
    assertThrows(ValueError::class, fn () => new RsLock('job', backend: $dsn), '$backend', $cause);
}
assertFalse(file_exists($unused));

$secret = assertThrows(ValueError::class, fn () => new RsLock('job', backend: 'nosuch://me:hunter2@localhost'));
assertFalse(str_contains($secret->getMessage(), 'hunter2'), 'the password is shown');
echo "ok\n";
?>
--EXPECT--
ok
