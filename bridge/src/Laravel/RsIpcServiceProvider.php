<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Cache\CacheManager;
use Illuminate\Cache\RateLimiter;
use Illuminate\Console\Application as Artisan;
use Illuminate\Console\Events\ScheduledTaskFinished;
use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Console\Scheduling\SchedulingMutex;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\Events\JobQueued;
use Illuminate\Queue\Events\Looping;
use Illuminate\Queue\QueueManager;
use Illuminate\Session\CacheBasedSessionHandler;
use Illuminate\Session\SessionManager;
use Illuminate\Support\Env;
use Illuminate\Support\ServiceProvider;
use ReflectionProperty;
use RsIpc\Console\ScopedCommand;
use RsIpc\Laravel\Cache\Repository;
use RsIpc\Laravel\Cache\StoreFactory;
use RsIpc\Laravel\Operations\ApplicationScopes;
use RsIpc\Laravel\Queue\Connector;
use RsIpc\Laravel\Queue\DispatchLock;
use RsIpc\Laravel\Queue\Queue;
use RsIpc\Laravel\Queue\ReservedJobs;
use RsIpc\Laravel\Queue\WorkerLoop;
use RsIpc\Laravel\Scheduling\OneServerMutex;
use RsIpc\Laravel\Scheduling\OverlapMutex;
use SensitiveParameter;

/** Adds the drivers named `rsipc`. Until one is used, nothing changes and the extension is not needed. */
final class RsIpcServiceProvider extends ServiceProvider
{
    /** Octane's worker outlives its requests, tasks and ticks. One that throws raises only the second. */
    private const OCTANE_ENDINGS = [
        'Laravel\Octane\Contracts\OperationTerminated',
        'Laravel\Octane\Events\WorkerErrorOccurred',
    ];

    public function register(): void
    {
        $config = Services::get($this->app, Config::class);
        foreach (['cache.stores.rsipc', 'queue.connections.rsipc'] as $key) {
            $config->set($key, $config->get($key, ['driver' => 'rsipc']));
        }
        // Read here, so that config:cache keeps it.
        if (!$config->has('rsipc.backend')) {
            $config->set('rsipc.backend', Env::get('RSIPC_BACKEND'));
        }

        $this->callAfterResolving(RateLimiter::class, self::protectCounters(...));
        $this->callAfterResolving('cache', $this->extendCache(...));
        $this->callAfterResolving('session', $this->extendSession(...));
        $this->callAfterResolving('queue', $this->extendQueue(...));
        $this->app->bindIf(EventMutex::class, OverlapMutex::class);
        $this->app->bindIf(SchedulingMutex::class, OneServerMutex::class);
        Artisan::starting(self::addCommands(...));

        $events = Services::get($this->app, Dispatcher::class);
        // For a task in the background, this event means only that it has begun.
        $events->listen(ScheduledTaskFinished::class, self::taskStarted(...));
        $events->listen(JobQueued::class, static fn (JobQueued $event) => DispatchLock::of($event->job)?->confirm());
        $events->listen(self::OCTANE_ENDINGS, self::endRequest(...));
    }

    private static function addCommands(Artisan $artisan): void
    {
        $artisan->addCommands(ScopedCommand::all(new ApplicationScopes($artisan->getLaravel())));
    }

    /** Laravel has a setting for the limiter's store, but not all versions, and its default is the cache. */
    private static function protectCounters(RateLimiter $limiter): void
    {
        $property = new ReflectionProperty(RateLimiter::class, 'cache');
        $cache = $property->getValue($limiter);
        if ($cache instanceof Repository) {
            $property->setValue($limiter, $cache->forCounters());
        }
    }

    private static function endRequest(): void
    {
        if (function_exists('rsipc_end_request')) {
            rsipc_end_request();
            ReservedJobs::forgetAll();
        }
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
            $store = (new StoreFactory($app))->createForSessions();
            $cache = $store === null
                ? Services::get($app, CacheManager::class)->store((string) $config->get('session.store'))
                : new Repository($store);
            // @mago-expect analysis:possibly-invalid-argument (a fraction of a minute works)
            return new CacheBasedSessionHandler($cache, Loose::number($config->get('session.lifetime')));
        });
    }

    private function extendQueue(QueueManager $manager): void
    {
        $app = $this->app;
        $config = Services::get($app, Config::class);
        $manager->extend('rsipc', fn (): Connector => new Connector($app));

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
