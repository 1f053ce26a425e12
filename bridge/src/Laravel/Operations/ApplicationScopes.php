<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Operations;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Support\Arr;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Cache\Store;
use RsIpc\Laravel\Cache\StoreFactory;
use RsIpc\Laravel\Queue\Connector;
use RsIpc\Laravel\Queue\Queue;
use RsIpc\Laravel\Services;
use RsIpc\Operations\Scope;
use RsIpc\Operations\Scopes;
use RsIpc\Support\Extension;

/**
 * The namespaces of the application's cache stores, sessions and queue connections.
 *
 * @internal
 * @psalm-type Driver = array{setting: string, backend: Backend, user: Store|Queue, isChosen: bool}
 */
final class ApplicationScopes implements Scopes
{
    public function __construct(private readonly Container $app)
    {
    }

    public function all(): array
    {
        Extension::ensureLoaded('A look at the namespaces');
        [$groups, $firstAt] = [[], []];
        foreach ($this->drivers() as $driver) {
            $dsn = $driver['backend']->forOperators();
            $location = rsipc_namespace($dsn->reveal())['location'];
            // On Redis, the locks of stores with different lock_prefixes are apart. A queue goes with the first.
            $key = "$location\0{$dsn->option('lock_prefix')}";
            $firstAt[$location] ??= $key;
            $groups[$driver['user'] instanceof Store ? $key : $firstAt[$location]][] = $driver;
        }
        [$used, $spare] = [[], []];
        foreach ($groups as $drivers) {
            $scope = $this->scope($drivers);
            if (in_array(true, array_column($drivers, 'isChosen'), true) || $scope->isInUse()) {
                $used[] = $scope;
            } else {
                $spare[] = $scope;
            }
        }
        return $used ?: $spare;
    }

    /** @return iterable<Driver> stores first */
    private function drivers(): iterable
    {
        $stores = new StoreFactory($this->app);
        $of = static fn (Store $store): array => ['backend' => $store->locks->backend, 'user' => $store];
        foreach ($this->ours('cache.stores', 'cache.default') as $name => [$settings, $isChosen]) {
            yield ['setting' => "cache.stores.$name", 'isChosen' => $isChosen] + $of($stores->create($settings));
        }
        $hasSessions = Services::get($this->app, Config::class)->get('session.driver') === 'rsipc';
        $sessions = $hasSessions ? $stores->createForSessions() : null;
        if ($sessions !== null) {
            yield ['setting' => 'session', 'isChosen' => true] + $of($sessions);
        }
        foreach ($this->ours('queue.connections', 'queue.default') as $name => [$settings, $isChosen]) {
            $queue = (new Connector($this->app))->connect($settings);
            $queue->setConnectionName((string) $name);
            // @mago-expect analysis:less-specific-argument (the application is one)
            $queue->setContainer($this->app);
            yield ['setting' => "queue.connections.$name", 'isChosen' => $isChosen]
                + ['backend' => $queue->queues()->backend, 'user' => $queue];
        }
    }

    /**
     * The provider adds a store and a connection to every application, which it may never use.
     *
     * @return iterable<array-key, array{array<array-key, mixed>, bool}> with whether the application chose each
     */
    private function ours(string $list, string $default): iterable
    {
        $config = Services::get($this->app, Config::class);
        /** @var mixed $settings */
        foreach (Arr::wrap($config->get($list)) as $name => $settings) {
            if (is_array($settings) && ($settings['driver'] ?? null) === 'rsipc') {
                $isOwn = $name !== 'rsipc' || count($settings) > 1;
                yield $name => [$settings, $isOwn || $config->get($default) === $name];
            }
        }
    }

    /** @param non-empty-list<Driver> $drivers */
    private function scope(array $drivers): Scope
    {
        [$locks, $cachePrefixes, $connections] = [[], [], []];
        foreach ($drivers as ['user' => $user]) {
            if ($user instanceof Store) {
                [$locks[], $cachePrefixes[]] = [$user->locks, $user->getPrefix()];
            } else {
                $connections[] = $user;
            }
        }
        $conventions = new Conventions(
            $locks,
            $cachePrefixes,
            array_map(static fn (Queue $it): string => $it->queues()->prefix, $connections),
            array_map(static fn (Queue $it): string => $it->queues()->prefix . $it->default, $connections),
            $connections === [] ? null : new FailedJobTable($this->app, $connections),
        );
        $followsIni = in_array(Backend::INI, array_column(array_column($drivers, 'backend'), 'setting'), true);
        $label = implode(', ', array_column($drivers, 'setting'));
        return new Scope($drivers[0]['backend']->forOperators(), $label, $conventions, $followsIni);
    }
}
