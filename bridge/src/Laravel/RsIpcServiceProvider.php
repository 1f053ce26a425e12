<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Cache\CacheManager;
use Illuminate\Console\Events\ScheduledTaskFinished;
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
use RsIpc\Laravel\Cache\Repository;
use RsIpc\Laravel\Cache\StoreFactory;
use RsIpc\Laravel\Queue\Connector;
use RsIpc\Laravel\Queue\Queue;
use RsIpc\Laravel\Queue\WorkerLoop;
use RsIpc\Laravel\Scheduling\OneServerMutex;
use RsIpc\Laravel\Scheduling\OverlapMutex;
use SensitiveParameter;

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
        // For a task in the background, this event means only that it has begun.
        Services::get($this->app, Dispatcher::class)->listen(ScheduledTaskFinished::class, self::taskStarted(...));
    }

    private function extendCache(CacheManager $manager): void
    {
        // Laravel binds these closures to its managers, so they cannot be static, nor use $this.
        $manager->extend('rsipc', function (Application $app, #[SensitiveParameter] array $config): Repository {
            $store = (new StoreFactory($app))->create($config);
            // @mago-expect analysis:too-many-arguments (later versions take the store's name too)
            $repository = new Repository($store, array_intersect_key($config, ['store' => true]));
            if (filter_var($config['events'] ?? true, FILTER_VALIDATE_BOOL)) {
                $repository->setEventDispatcher(Services::get($app, Dispatcher::class));
            }
            return $repository;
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
            // @mago-expect analysis:possibly-invalid-argument (a fraction of a minute works)
            return new CacheBasedSessionHandler($cache, Loose::number($config->get('session.lifetime')));
        });
    }

    private function extendQueue(QueueManager $manager): void
    {
        $app = $this->app;
        $config = Services::get($app, Config::class);
        $connector = fn (): Connector => new Connector(new Installation($app), (string) $config->get('app.name'));
        $manager->extend('rsipc', $connector);

        $beginRound = static function (Looping $event) use ($app, $manager, $config): void {
            if ($config->get("queue.connections.$event->connectionName.driver") === 'rsipc') {
                $connection = $manager->connection($event->connectionName);
                $loop = WorkerLoop::calling($app, $event);
                if ($connection instanceof Queue && $loop !== null) {
                    $connection->beginRound($loop);
                }
            }
        };
        Services::get($app, Dispatcher::class)->listen(Looping::class, $beginRound);
    }

    private static function taskStarted(ScheduledTaskFinished $event): void
    {
        if ($event->task->mutex instanceof OverlapMutex) {
            $event->task->mutex->leaveToTask($event->task);
        }
    }
}
