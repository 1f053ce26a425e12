--TEST--
Each permission error gives a fix that works when it is applied as printed
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
skipUnlessRuns('unshare --mount mount -t tmpfs tmpfs /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

// The fixes add groups and members, so they get a copy of /etc.
$etc = tempPath();
runCommand(['cp', '-a', '/etc', $etc]);
$inCopy = ['unshare', '--mount', 'sh', '-c', 'mount --bind "$0" /etc && exec "$@"', $etc];

/** What that user gets from trying the lock: true, false, or the message of the refusal. */
$tryAs = function (string $user, string $dsn) use ($inCopy): bool|string {
    return spawn(function () use ($user, $dsn) {
        becomeUser($user);
        try {
            $class = str_starts_with($dsn, 'sysv') ? RsSemaphore::class : RsLock::class;
            $mutex = new $class('job', backend: $dsn);
            return $mutex->tryAcquire();
        } catch (RsBackendException $refusal) {
            return $refusal->getMessage();
        }
    }, under: $inCopy)->result();
};

/** Does what the refusal says, and gives the DSN that then works. */
$fix = function (string $user, string $dsn) use ($tryAs, $inCopy, $etc): string {
    array_map(fn ($file) => copy("/etc/$file", "$etc/$file"), ['group', 'gshadow']);
    $refusal = $tryAs($user, $dsn);
    assertContains('Permission denied', var_export($refusal, true));
    if (preg_match('/as root, run `(.*)`/', $refusal, $match)) {
        exec(implode(' ', array_map(escapeshellarg(...), [...$inCopy, 'sh', '-c', $match[1]])) . ' 2>&1', $out, $code);
        assertSame([0, []], [$code, $out], $match[1]);
    }
    [$location, $query] = explode('?', "$dsn?");
    parse_str($query, $options);
    if (preg_match('/set (user|group)=([\w-]+) in/', $refusal, $match)) {
        $options[$match[1]] = $match[2];
    }
    if (preg_match('/use the folder "(.*?)" in the DSN/', $refusal, $match)) {
        $location = strstr($location, '/', true) . "//$match[1]";
    }
    $user = preg_match('/run this as ([\w-]+)/', $refusal, $match) ? $match[1] : $user;
    $dsn = "$location?" . http_build_query($options);
    assertTrue($tryAs($user, $dsn), "after \"$refusal\"");
    return $dsn;
};

// Who made the namespace, with which options, and who comes next.
$meetings = [
    ['root', '', 'www-data', ''],
    ['root', '', 'root', '?user=www-data'],
    ['www-data', '', 'root', ''],
    ['www-data', '', 'root', '?user=nobody'],
    ['www-data', '', 'nobody', ''],
    ['www-data', '', 'nobody', '?user=www-data'],
    ['nobody', '', 'www-data', '?group=www-data'],
    ['root', '?group=www-data', 'www-data', ''],
    ['root', '?group=www-data', 'nobody', ''],
    ['root', '?group=www-data', 'nobody', '?group=www-data'],
];
foreach (['shm', 'flock', 'sysv'] as $scheme) {
    foreach ($meetings as [$first, $itsOptions, $second, $options]) {
        $dsn = $scheme === 'sysv' ? sysvDsn() : "$scheme://" . tempPath('/dev/shm', "it's a ");
        // A killed holder leaves its file or set behind.
        spawn(function () use ($first, $dsn, $itsOptions) {
            becomeUser($first);
            $class = str_starts_with($dsn, 'sysv') ? RsSemaphore::class : RsLock::class;
            ($mutex = new $class('job', backend: $dsn . $itsOptions))->acquire();
            say('held');
            hear();
        })->expect('held')->kill();
        $fixed = $fix($second, $dsn . $options);
        if ($first === 'root') {
            assertTrue($tryAs('root', $fixed), "root on $fixed");
        }
    }
}

foreach (['shm' => 'locks', 'flock' => 'job.lock'] as $scheme => $file) {
    $fix('www-data', "$scheme://" . tempFolder(0755) . '/a/b');
    $fix('www-data', "$scheme://" . tempFolder(0755) . '/a?group=www-data');

    // A folder that rsipc did not make keeps its owner.
    foreach ([0755, 01777] as $mode) {
        $fix('www-data', "$scheme://" . ($folder = tempFolder($mode)));
        assertSame(0, fileowner($folder));
    }

    $closed = tempFolder(0700);
    assertTrue($tryAs('root', "$scheme://$closed/a?user=www-data"));
    $fix('www-data', "$scheme://$closed/a");

    chown($folder = tempFolder(0500), 'www-data');
    $fix('www-data', "$scheme://$folder");

    assertTrue($tryAs('root', "$scheme://" . ($folder = tempPath()) . '?user=www-data'));
    touch("$folder/$file");
    chown("$folder/$file", 'root');
    chmod("$folder/$file", 0600);
    $fix('www-data', "$scheme://$folder");
}

$dsn = $fix('www-data', 'flock://' . ($folder = tempFolder(0755)) . '?keep=1');
chmod("$folder/job.lock", 0600);
$fix('www-data', $dsn);

$dsn = 'sysv://?key=' . sysvKey();
assertTrue($tryAs('root', $dsn));
assertTrue($tryAs('root', $fix('www-data', $dsn)));
echo "ok\n";
?>
--EXPECT--
ok
