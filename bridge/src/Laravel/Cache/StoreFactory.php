<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Cache\CacheManager;
use Illuminate\Contracts\Cache\CanFlushLocks;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Foundation\Application;
use Illuminate\Support\Arr;
use LogicException;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Installation;
use RsIpc\Laravel\Options;
use RsIpc\Laravel\Services;
use RsIpc\Support\Dsn;
use RsIpc\Support\Extension;
use RsIpc\Support\Names;
use RsSharedTable;
use SensitiveParameter;

/**
 * Makes a store from its configuration.
 *
 * @internal
 */
final class StoreFactory
{
    /** The longest name that rsipc_inspect() shows in full on shm, as Locks::flush() needs it to. */
    private const MAX_LOCAL_LOCK_NAME = 64;

    private readonly Config $config;

    public function __construct(private readonly Container $app)
    {
        $this->config = Services::get($app, Config::class);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param string $purpose stores with different purposes or prefixes have different tables
     */
    public function create(#[SensitiveParameter] array $config, string $purpose = 'cache'): Store
    {
        Extension::ensureLoaded("Laravel's rsipc $purpose driver");
        $options = new Options('an rsipc cache store', $config);
        $dsn = $this->dsn($options);
        $prefix = $options->string('prefix') ?? (string) $this->config->get('cache.prefix');
        $backend = new Backend($dsn, new Installation($this->app), 'cache', $prefix);

        $table = $this->tableOpener("laravel-$purpose:$prefix", $backend, $options);
        $locks = new Locks(
            $backend,
            $prefix !== '' && version_compare(Application::VERSION, '11', '<') ? "$prefix:" : $prefix,
            $options->strings('bound') ?? [],
            $dsn->isLocal() ? self::MAX_LOCAL_LOCK_NAME : Names::MAX_NAME,
        );
        // @mago-expect analysis:non-existent-class-like
        return interface_exists(CanFlushLocks::class)
            ? new StoreThatFlushesLocks($table, $locks, $prefix)
            : new Store($table, $locks, $prefix);
    }

    /** The name of a configured store on this back end. */
    public function nameOf(Dsn $dsn): string
    {
        foreach (Arr::wrap($this->config->get('cache.stores')) as $name => $config) {
            $isOurs = is_array($config) && ($config['driver'] ?? null) === 'rsipc';
            if ($isOurs && $this->dsn(new Options("the cache store $name", $config))->id === $dsn->id) {
                return (string) $name;
            }
        }
        throw new LogicException(
            'Only a lock of a store in config/cache.php can be serialized. Pass its owner(), for restoreLock().',
        );
    }

    public function backendOf(string $name): Dsn
    {
        $store = Services::get($this->app, CacheManager::class)->store($name)->getStore();
        return $store instanceof Store
            ? $store->locks->backend->dsn()
            : throw new LogicException("A serialized lock needs the cache store $name to have the driver rsipc.");
    }

    /** On Redis a lock gets the very key that Laravel's Redis store would give it, so the two exclude each other. */
    private function dsn(Options $options): Dsn
    {
        $dsn = Dsn::from($options->string('backend'));
        return $dsn->isLocal() || $dsn->hasOption('lock_prefix')
            ? $dsn
            : $dsn->withOption('lock_prefix', (string) $this->config->get('database.redis.options.prefix'));
    }

    /** @return Closure(): RsSharedTable */
    private function tableOpener(string $name, Backend $backend, Options $options): Closure
    {
        $size = $options->bytes('size') ?? 16 * 1024 * 1024;
        $evict = $options->flag('evict');
        /** @var list<class-string>|bool $classes */
        $classes = $this->config->get('cache.serializable_classes') ?? true;
        return static fn (): RsSharedTable
            => new RsSharedTable($name, $size, $evict, $classes, $backend->dsn()->reveal());
    }
}
