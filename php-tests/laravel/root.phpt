--TEST--
Under root the drivers act for the owner of the storage folder, and for nobody else
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use RsIpc\Tests\Laravel\App;


/** Gives the number of visits as the cache and the queue count them, or the refusal. */
function visit(App $app, string $user): array|string
{
    // That user may be unable to read this checkout.
    $bridge = tempFolder();
    runCommand(['cp', '-r', __DIR__ . '/../../bridge/src', __DIR__ . '/../../bridge/autoload.php', $bridge]);
    runCommand(['chmod', '-R', 'a+rX', $bridge]);
    return spawn(function () use ($app, $user, $bridge) {
        $app->boot();
        require "$bridge/autoload.php";
        becomeUser($user);
        try {
            Queue::pushRaw('{}');
            return Cache::lock('visit')->get(static fn () => [Cache::increment('visits'), Queue::size()]);
        } catch (RsBackendException $refusal) {
            return $refusal->getMessage();
        }
    })->result();
}

function appOfWebServer(string $dsn): App
{
    $app = new App($dsn);
    chown("$app->folder/storage", 'www-data');
    return $app;
}

$app = appOfWebServer(shmDsn());
assertSame(0, $app->artisan('cache:clear')->wait());
assertSame([[1, 1], [2, 2], [3, 3]], [visit($app, 'root'), visit($app, 'www-data'), visit($app, 'root')]);

// A namespace that someone else made first is not root's to adopt.
$app = appOfWebServer(shmDsn());
assertSame([1, 1], visit($app, 'nobody'));
assertContains('nobody', visit($app, 'root'));

$app = appOfWebServer(shmDsn() . '?user=nobody');
assertSame([[1, 1], [2, 2]], [visit($app, 'root'), visit($app, 'nobody')], 'a user in the DSN');

$app = new App(shmDsn());
assertSame([1, 1], visit($app, 'root'));
chown("$app->folder/storage", 'www-data');
assertSame([2, 2], visit($app, 'root'), "a namespace that is root's already");
echo "ok\n";
?>
--EXPECT--
ok
