--TEST--
Each driver names its setting for a bad DSN, a missing extension and a dead server, and shows no password
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Tests\RedisServer;
use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Kernel;
use RsIpc\Tests\Symfony\Message;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Transport\Receiver\ListableReceiverInterface;
use Symfony\Component\Semaphore\SemaphoreFactory;


App::loadLibraries();

function appOn(string $dsn): App
{
    $semaphore = Kernel::VERSION_ID >= 60100 ? "semaphore: '$dsn'" : '';
    return new App(<<<YAML
        rsipc: {backend: '$dsn'}
        framework:
            lock: {invoices: '$dsn'}
            $semaphore
            session: {handler_id: '$dsn', storage_factory_id: session.storage.factory.native}
            cache:
                app: '$dsn'
                pools: {pool.pages: {adapter: cache.adapter.rsipc, provider: '$dsn'}}
            messenger: {transports: {async: '$dsn'}}
        YAML);
}

/** Uses each driver, which must then report $reason under its setting's name, or nothing if that is null. */
function assertEachSays(?string $reason, App $app, array $env = []): void
{
    $ini = ['zend.exception_ignore_args' => '0', 'zend.exception_string_param_max_len' => '1000'];
    $reports = spawn(function () use ($app) {
        $services = $app->boot();
        $uses = [
            'framework.lock.invoices' => ['lock.invoices.factory', fn ($locks) => $locks->createLock('a')->acquire()],
            Kernel::VERSION_ID >= 60100 ? 'framework.semaphore' : 'SemaphoreFactory (through rsipc.backend)'
                => [SemaphoreFactory::class, fn ($semaphores) => $semaphores->createSemaphore('a', 1)->acquire()],
            'framework.session.handler_id' => ['session.handler', fn ($sessions) => $sessions->read('a')],
            'framework.cache.app' => ['cache.app', fn ($pool) => $pool->getItem('a')],
            'framework.cache.pools.pool.pages.provider' => ['pool.pages', fn ($pool) => $pool->getItem('a')],
            'framework.messenger.transports.async'
                => ['messenger.transport.async', fn ($queue) => $queue->send(new Envelope(new Message('a')))],
        ];
        return array_map(function (array $use) use ($services, $app) {
            file_put_contents("$app->folder/var/test.log", '');
            $service = null;
            $said = '';
            try {
                $use[1]($service = $services->get($use[0]));
            } catch (Throwable $thrown) {
                $said = (string) $thrown;
            }
            return [$said . file_get_contents("$app->folder/var/test.log"), print_r($service, true)];
        }, $uses);
    }, $ini, env: $env)->result();

    foreach ($reports as $setting => [$said, $dump]) {
        assertFalse(str_contains($said . $dump, 'hunter2'), "the password in what $setting says ($said) or dumps");
        if ($reason === null) {
            assertSame('', $said, $setting);
        } elseif (!preg_match('/' . preg_quote($setting) . "\\W.*$reason/", $said)) {
            fail("expected $setting and '$reason' in: $said");
        }
    }
}

$server = RedisServer::start();
$server->command('ACL', 'SETUSER', 'shop', 'on', '>hunter2', '~*', '&*', '+@all');
$working = "rsipc+redis://shop:hunter2@{$server->address()}" . redisOptions();
assertEachSays(null, $app = appOn($working));
assertEachSays('needs the rsipc extension', $app, withoutExtension());
$app->run('cache:clear', withoutExtension());
assertEachSays('colour', appOn("$working&colour=red"));
$socket = tempPath();
assertEachSays(basename($socket), appOn("redis+unix://shop:hunter2@$socket"));

$_SERVER['DSN'] = 'shmm://shop:hunter2@nowhere';
$shm = shmDsn();
$services = (new App(<<<YAML
    framework:
        lock: {default: '%env(DSN)%', flagged: '$shm?detached=maybe'}
        messenger:
            transports:
                typo: {dsn: '$shm', options: {queue: hunter2}}
                crashes: '$shm?max_crashes=0'
                size: '$shm?size=big'
                broker: 'rsipc+amqp://127.0.0.1'
    YAML))->boot();
$refusal = assertThrows(ValueError::class, fn () => $services->get('lock.factory'), 'framework.lock: neither');
assertFalse(str_contains((string) $refusal, 'hunter2'));
assertThrows(ValueError::class, fn () => $services->get('lock.flagged.factory'), 'lock.flagged: write detached=1');
foreach (['typo' => 'unknown option "queue"', 'crashes' => 'max_crashes must', 'size' => 'size '] as $name => $reason) {
    $transport = $services->get("messenger.transport.$name");
    assertThrows(ValueError::class, $transport->get(...), "framework.messenger.transports.$name: $reason");
}
assertFalse($services->get('messenger.transport.broker') instanceof ListableReceiverInterface);
echo "ok\n";
?>
--EXPECT--
ok
