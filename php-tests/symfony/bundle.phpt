--TEST--
With the bundle, the framework's locks, semaphores, cache pools and rate limiters are rsipc's
--FILE--
<?php

require __DIR__ . '/../support/bootstrap.php';

use RsIpc\Symfony\CacheAdapter;
use RsIpc\Tests\Symfony\App;
use RsIpc\Tests\Symfony\Kernel;
use Symfony\Component\Lock\Key;
use Symfony\Component\Semaphore\SemaphoreFactory;


App::loadLibraries();

onEachBackend('table semaphore detached', function (string $dsn) {
    // Symfony looks in $_ENV first, which PHP fills only once.
    putenv('OTHER=' . $_ENV['OTHER'] = $other = shmDsn());
    $flock = tempFolder();
    $semaphores = Kernel::VERSION_ID >= 60100 ? "semaphore: {default: 'rsipc://', other: '%env(OTHER)%'}" : '';
    $app = new App(<<<YAML
        rsipc:
            backend: '$dsn'
            cache_size: 1M
        framework:
            lock:
                default: 'rsipc://'
                other: '%env(OTHER)%'
                travelling: '$other?detached=1'
                symfonys: 'flock://$flock'
            $semaphores
            cache:
                app: cache.adapter.rsipc
                pools:
                    pool.tagged: {tags: true}
                    pool.provided: {adapter: cache.adapter.rsipc, provider: 'rsipc+$dsn'}
                    pool.other: {adapter: '%env(OTHER)%'}
                    pool.chain: {adapters: [cache.adapter.array, {name: cache.adapter.rsipc, provider: '$other'}]}
            rate_limiter:
                api: {policy: fixed_window, limit: 30, interval: '1 hour'}
        YAML);
    $services = $app->boot();

    foreach (['lock.factory' => $dsn, 'lock.other.factory' => $other] as $factory => $backend) {
        $lock = $services->get($factory)->createLock('pdf');
        assertSame([true, false], [$lock->acquire(), canAcquire($backend, 'pdf')], $factory);
        $lock->release();
    }
    $travelling = $services->get('lock.travelling.factory');
    $lock = $travelling->createLockFromKey($key = new Key('video'));
    assertTrue($lock->acquire());
    assertTrue($travelling->createLockFromKey(unserialize(serialize($key)))->isAcquired());
    $lock = $services->get('lock.symfonys.factory')->createLock('pdf');
    assertTrue($lock->acquire() && glob("$flock/sf.pdf.*") !== [], "a DSN of Symfony's own");

    $factories = [SemaphoreFactory::class => $dsn] + ($semaphores ? ['semaphore.other.factory' => $other] : []);
    foreach ($factories as $factory => $backend) {
        $semaphore = $services->get($factory)->createSemaphore('api', 3, 2);
        assertSame([true, 1], [$semaphore->acquire(), (new RsSemaphore('api', 3, backend: $backend))->available()]);
        $semaphore->release();
    }

    $pools = ['cache.app' => $dsn, 'pool.provided' => $dsn, 'pool.other' => $other, 'pool.chain' => $other];
    foreach ($pools as $id => $backend) {
        $table = new RsSharedTable('symfony-cache', backend: $backend);
        $before = count($table);
        assertSame([$id], $services->get($id)->get('key', fn () => [$id]));
        assertSame($before + 1, count($table), "the entries with $id");
    }
    assertSame(['cache.app'], spawn(fn () => $app->boot()->get('cache.app')->getItem('key')->get())->result());
    $app->run('cache:pool:clear cache.app');
    $cache = $services->get('cache.app');
    assertSame([false, true], [$cache->hasItem('key'), $services->get('pool.provided')->hasItem('key')]);
    assertTrue($cache->save($cache->getItem(str_repeat('long', 2000))->set(1)->expiresAfter(100)));
    assertSame(1, $cache->getItem(str_repeat('long', 2000))->get());
    assertFalse($cache->save($cache->getItem('closure')->set(fn () => 1)));

    $tagged = $services->get('pool.tagged');
    foreach (['red', 'blue'] as $colour) {
        $tagged->save($tagged->getItem($colour)->set($colour)->tag($colour));
    }
    $tagged->invalidateTags(['red']);
    assertSame([false, true], spawn(function () use ($app) {
        return array_map($app->boot()->get('pool.tagged')->hasItem(...), ['red', 'blue']);
    })->result());

    $requests = function () use ($app) {
        $limiter = $app->boot()->get('limiter.api');
        say('ready');
        hear();
        return count(array_filter(range(1, 20), fn () => $limiter->create('ada')->consume()->isAccepted()));
    };
    $clients = array_map(spawn(...), array_fill(0, 3, $requests));
    array_map(fn ($client) => $client->expect('ready'), $clients);
    array_map(fn ($client) => $client->send(), $clients);
    assertSame(30, array_sum(array_map(fn ($client) => $client->result(), $clients)), 'requests let through');
    foreach (range(1, 60) as $number) {
        assertTrue($cache->save($cache->getItem("page$number")->set(random_bytes(50_000))), 'a save in a full cache');
    }
    assertFalse($services->get('limiter.api')->create('ada')->consume()->isAccepted(), 'after evictions');
    assertSame(1, count(new RsSharedTable('symfony-state', backend: $dsn)));

    $plain = new CacheAdapter($dsn, 'plain');
    assertSame([7, 7], [$plain->get('7', fn () => 7), $plain->get('7', fn () => 8)]);
});
echo "ok\n";
?>
--EXPECT--
ok
