--TEST--
Under root the bundle acts for the application's owner, and two applications do not share a default queue
--SKIPIF--
<?php

require __DIR__ . '/../support/bootstrap.php';

skipUnlessRoot('to become other users');
skipUnlessRuns('unshare --mount mount -t tmpfs none /dev/shm');
?>
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Envelope;


$dsn = shmDsn();
$app = new App("framework: {lock: '$dsn', cache: {app: '$dsn'}, messenger: {transports: {async: '$dsn'}}}");
chown("$app->folder/var", 'www-data');
$services = $app->boot();
assertTrue($services->get('lock.factory')->createLock('pdf')->acquire());
$services->get('cache.app')->get('key', fn () => 1);
$services->get('messenger.transport.async')->send(new Envelope(new Message('from cron')));
assertSame([1, 1, true], spawn(function () use ($dsn) {
    becomeUser('www-data');
    $lock = new RsLock('pdf', backend: $dsn);
    $ready = (new RsQueue('async', backend: $dsn))->counts()['ready'];
    return [count(new RsSharedTable('symfony-cache', backend: $dsn)), $ready, $lock->tryAcquire()];
})->result());

$yaml = "framework: {messenger: {transports: {async: 'shm://', shared: 'shm://?queue_name=shared'}}}";
[$shop, $blog, $release] = [new App($yaml), new App($yaml), new App($yaml)];
$private = ['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs none /dev/shm && exec "$@"', 'sh'];
spawn(function () use ($shop, $blog, $release) {
    $count = function (App $app, string $secret, string $transport) {
        $_SERVER['APP_SECRET'] = $secret;
        return $app->boot()->get("messenger.transport.$transport")->getMessageCount();
    };
    assertSame([0, 0], [$count($shop, 'one', 'async'), $count($shop, 'one', 'shared')]);
    assertThrows(ValueError::class, fn () => $count($blog, 'two', 'async'), $shop->folder, 'queue_name');
    assertSame([0, 0], [$count($blog, 'two', 'shared'), $count($release, 'one', 'async')]);
}, under: $private)->result();
echo "ok\n";
?>
--EXPECT--
ok
