--TEST--
On local:// jobs survive a reboot, and are still the same application's and the same user's
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to act for another user');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;

/** Gives the number of jobs after one more, or the refusal. */
function push(App $app): int|string
{
    return spawn(function () use ($app) {
        $app->boot();
        try {
            assertTrue(Cache::lock('a')->get(static fn () => Cache::forever('a', 1)));
            Queue::pushRaw('{}');
            return Queue::size();
        } catch (LogicException $refusal) {
            return $refusal->getMessage();
        }
    })->result();
}

function reboot(string $dsn): void
{
    remove(folderOf($dsn));
}

$dsn = localDsn();
$stock = fn (string $key, array $more = []) => new App($dsn, ['app.name' => 'Laravel', 'app.key' => $key] + $more);
[$first, $second] = [$stock('first'), $stock('second')];
assertSame([1, 2], [push($first), push($stock('new', ['app.previous_keys' => ['first']]))]);
reboot($dsn);
assertContains('rsipc destroy queue laravel-applications', push($second));
assertSame(3, push($stock('new')));
runCommand(rsipcCommand($dsn, 'destroy', 'queue', 'laravel-applications'));
runCommand(rsipcCommand($dsn, 'destroy', 'table', 'laravel-applications'));
assertSame(4, push($second));

$owners = fn (string $dsn) => array_map(fileowner(...), [folderOf($dsn), dirname(queueFileOf($dsn))]);
$app = new App($dsn = localDsn());
chown("$app->folder/storage", 'www-data');
assertSame([1, array_fill(0, 2, posix_getpwnam('www-data')['uid'])], [push($app), $owners($dsn)]);

// Where everything ran as root before, it still does when only the jobs are left to tell.
$app = new App($dsn = localDsn());
assertSame(1, push($app));
chown("$app->folder/storage", 'www-data');
reboot($dsn);
assertSame([2, [0, 0]], [push($app), $owners($dsn)]);
echo "ok\n";
?>
--EXPECT--
ok
