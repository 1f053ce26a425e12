<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Cache\CacheManager;
use Illuminate\Cache\Repository;
use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Console\Scheduling\SchedulingMutex;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\Events\Looping;
use Illuminate\Queue\QueueManager;
use Illuminate\Session\CacheBasedSessionHandler;
use Illuminate\Session\SessionManager;
use Illuminate\Support\ServiceProvider;
use RsIpc\Laravel\Cache\StoreFactory;
use RsIpc\Laravel\Queue\Connector;
use RsIpc\Laravel\Queue\Queue;
use RsIpc\Laravel\Scheduling\OneServerMutex;
use RsIpc\Laravel\Scheduling\OverlapMutex;

/** Adds the drivers named `rsipc`. Until one is used, nothing changes and the extension is not needed. */
final class RsIpcServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $config = Services::get($this->app, Config::class);
        foreach (['cache.stores.rsipc', 'queue.connections.rsipc'] as $key) {
            $config->set($key, $config->get($key, ['driver' => 'rsipc']));
        }

        $this->callAfterResolving('cache', $this->extendCache(...));
        $this->callAfterResolving('session', $this->extendSession(...));
        $this->callAfterResolving('queue', $this->extendQueue(...));
        $this->app->bindIf(EventMutex::class, OverlapMutex::class);
        $this->app->bindIf(SchedulingMutex::class, OneServerMutex::class);
    }

    private function extendCache(CacheManager $manager): void
    {
        // Laravel binds these closures to its managers, so they cannot be static, nor use $this.
        $manager->extend('rsipc', function (Application $app, array $config) use ($manager): Repository {
            // @mago-expect analysis:too-many-arguments (later versions take the configuration too)
            return $manager->repository((new StoreFactory($app))->create($config), $config);
        });
    }

    private function extendSession(SessionManager $manager): void
    {
        $manager->extend('rsipc', function (Application $app): CacheBasedSessionHandler {
            $config = Services::get($app, Config::class);
            $store = (string) $config->get('session.store');
            /** @var array<string, mixed> $options */
            $options = $config->get('cache.stores.rsipc');
            $cache = $store === ''
                ? new Repository((new StoreFactory($app))->create($options, 'sessions'))
                : Services::get($app, CacheManager::class)->store($store);
            return new CacheBasedSessionHandler($cache, (int) $config->get('session.lifetime'));
        });
    }

    private function extendQueue(QueueManager $manager): void
    {
        $config = Services::get($this->app, Config::class);
        $manager->extend('rsipc', fn (): Connector => new Connector((string) $config->get('app.name')));

        $beginRound = static function (Looping $event) use ($manager, $config): void {
            if ($config->get("queue.connections.$event->connectionName.driver") === 'rsipc') {
                $connection = $manager->connection($event->connectionName);
                if ($connection instanceof Queue) {
                    $connection->beginRound(explode(',', $event->queue), $manager);
                }
            }
        };
        Services::get($this->app, Dispatcher::class)->listen(Looping::class, $beginRound);
    }
}
