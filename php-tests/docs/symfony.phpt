--TEST--
The settings in the Symfony page work as they are written
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Lock\Key;
use Symfony\Component\Messenger\Envelope;


preg_match_all('/^```yaml\n(.*?)^```$/ms', file_get_contents(__DIR__ . '/../../docs/symfony.md'), $blocks);
$_SERVER['PRICES_DSN'] = $dsn = shmDsn();
[$all, $locks, $pools] = str_replace('local://shop', $dsn, $blocks[1]);

$services = (new App($all))->boot();
assertTrue($services->get('limiter.api')->create()->consume()->isAccepted());
assertSame(1, $services->get('cache.app')->get('a', fn () => 1));
assertTrue($services->get('session.handler')->write('a', 'visits|i:1;'));
$services->get('messenger.transport.async')->send(new Envelope(new Message('hello')));
$found = rsipc_inspect($dsn);
$names = array_column([...$found['tables'], ...$found['queues']], 'name');
sort($names);
assertSame(['async', 'symfony-cache', 'symfony-sessions', 'symfony-state'], $names);

// With no backend under rsipc, the INI setting counts.
ini_set('rsipc.backend', $dsn);
$lock = (new App($locks))->boot()->get('lock.videos.factory')->createLockFromKey($key = new Key('video'));
assertTrue($lock->acquire() && serialize($key) && !canAcquire($dsn, 'video'));
$lock->release();

$services = (new App(str_replace(['pages:', 'prices:'], ['pool.pages:', 'pool.prices:'], $pools)))->boot();
assertSame(2, $services->get('pool.pages')->get('a', fn () => 2));
assertSame(3, $services->get('pool.prices')->get('a', fn () => 3));
echo "ok\n";
?>
--EXPECT--
ok
