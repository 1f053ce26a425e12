<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Illuminate\Cache\CacheManager;
use Illuminate\Contracts\Cache\CanFlushLocks;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Foundation\Application;
use Illuminate\Support\Arr;
use LogicException;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Options;
use RsIpc\Laravel\Room;
use RsIpc\Laravel\Services;
use RsIpc\Support\Dsn;
use RsIpc\Support\Names;
use SensitiveParameter;

/**
 * Makes a store from its configuration.
 *
 * @internal
 */
final class StoreFactory
{
    /** Longer names are hashed. Detached holds are stored under the result, so this cannot change. */
    private const MAX_LOCAL_LOCK_NAME = 64;

    private readonly Config $config;

    public function __construct(private readonly Container $app)
    {
        $this->config = Services::get($app, Config::class);
    }

    /** @param array<array-key, mixed> $config */
    public function create(#[SensitiveParameter] array $config): Store
    {
        $options = Options::among($this->config, 'cache.stores', $config);
        $prefix = $this->prefix($options);
        $backend = $this->backend($options, $prefix, $options->key('driver'));
        $entries = new Table($this->spec($backend, Room::CACHE . $prefix, $options));
        $beside = fn (string $purpose): Table
            => new ProtectedTable(new TableSpec($backend, "laravel-$purpose:$prefix", $this->classes()), $entries);
        return $this->assemble($backend, $options, $entries, $beside('counters'), $beside('signals'));
    }

    /** Null when `session.store` names a store of another driver. */
    public function createForSessions(): ?Store
    {
        $name = (string) $this->config->get('session.store');
        $store = Arr::wrap($this->config->get('cache.stores.' . ($name ?: 'rsipc')));
        if ($name !== '' && ($store['driver'] ?? null) !== 'rsipc') {
            return null;
        }
        $own = new Options('session.rsipc', Arr::wrap($this->config->get('session.rsipc')));
        $inherited = new Options('cache.stores.' . ($name ?: 'rsipc'), $store);
        $named = $own->string('prefix') === null ? $inherited : $own;
        $prefix = $this->prefix($named);
        $backend = $this->backend($own->has('backend') ? $own : $inherited, $prefix, 'session.driver');
        // The first release of these drivers kept the sessions of a named store among its entries.
        $former = $name === '' ? null : new Table($this->spec($backend, Room::CACHE . $prefix, $inherited));
        $sessions = new ProtectedTable($this->spec($backend, "laravel-sessions:$prefix", $own), $former);
        return $this->assemble($backend, $named, $sessions, $sessions, $sessions);
    }

    /** The name of a configured store on this back end. */
    public function nameOf(Dsn $dsn): string
    {
        foreach (Arr::wrap($this->config->get('cache.stores')) as $name => $config) {
            $isOurs = is_array($config) && ($config['driver'] ?? null) === 'rsipc';
            if ($isOurs && $this->backend(new Options("cache.stores.$name", $config))->configured->id === $dsn->id) {
                return (string) $name;
            }
        }
        throw new LogicException(
            'Only a lock of a store in config/cache.php can be serialized. Pass its owner(), for restoreLock().',
        );
    }

    public function backendOf(string $name): Backend
    {
        $store = Services::get($this->app, CacheManager::class)->store($name)->getStore();
        return $store instanceof Store
            ? $store->locks->backend
            : throw new LogicException("A serialized lock needs the cache store $name to have the driver rsipc.");
    }

    private function assemble(
        Backend $backend,
        Options $options,
        Table $entries,
        Table $counters,
        Table $signals,
    ): Store {
        $prefix = $this->prefix($options);
        $locks = new Locks(
            $backend,
            $prefix !== '' && version_compare(Application::VERSION, '11', '<') ? "$prefix:" : $prefix,
            $options->strings('bound') ?? [],
            $backend->configured->isLocal() ? self::MAX_LOCAL_LOCK_NAME : Names::MAX_NAME,
        );
        // @mago-expect analysis:non-existent-class-like
        return interface_exists(CanFlushLocks::class)
            ? new StoreThatFlushesLocks($entries, $counters, $signals, $locks, $prefix)
            : new Store($entries, $counters, $signals, $locks, $prefix);
    }

    private function backend(Options $options, string $prefix = '', string $chosenBy = ''): Backend
    {
        return Backend::from($this->app, $options, 'cache', $prefix, $chosenBy);
    }

    private function prefix(Options $options): string
    {
        return $options->string('prefix') ?? (string) $this->config->get('cache.prefix');
    }

    private function spec(Backend $backend, string $name, Options $options): TableSpec
    {
        $evict = $options->flag('evict', default: true);
        return new TableSpec($backend, $name, $this->classes(), $options->size('size'), $evict, $options->key('size'));
    }

    /** @return list<class-string>|bool */
    private function classes(): array|bool
    {
        /** @var list<class-string>|bool */
        return $this->config->get('cache.serializable_classes') ?? true;
    }
}
