<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Cache;

use Closure;
use Illuminate\Contracts\Cache\CanFlushLocks;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Foundation\Application;
use RsIpc\Laravel\Options;
use RsIpc\Laravel\Services;
use RsIpc\Support\Extension;
use RsIpc\Support\Names;
use RsSharedTable;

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

    public function __construct(private readonly Application $app)
    {
        $this->config = Services::get($app, Config::class);
    }

    /**
     * @param array<array-key, mixed> $config
     * @param string $purpose stores with different purposes or prefixes have different tables
     */
    public function create(array $config, string $purpose = 'cache'): Store
    {
        Extension::ensureLoaded("Laravel's rsipc $purpose driver");
        $options = new Options('an rsipc cache store', $config);
        $backend = Extension::backend($options->string('backend'));
        $prefix = $options->string('prefix') ?? (string) $this->config->get('cache.prefix');

        $table = $this->tableOpener("laravel-$purpose:$prefix", $backend, $options);
        $locks = $this->locks($prefix, $backend, $options);
        // @mago-expect analysis:non-existent-class-like
        return interface_exists(CanFlushLocks::class)
            ? new StoreThatFlushesLocks($table, $locks, $prefix)
            : new Store($table, $locks, $prefix);
    }

    /** @return Closure(): RsSharedTable */
    private function tableOpener(string $name, string $backend, Options $options): Closure
    {
        $size = $options->bytes('size') ?? 16 * 1024 * 1024;
        $evict = $options->flag('evict');
        /** @var list<class-string>|bool $classes */
        $classes = $this->config->get('cache.serializable_classes') ?? true;
        return static fn (): RsSharedTable => new RsSharedTable($name, $size, $evict, $classes, $backend);
    }

    /** On Redis a lock gets the very key that Laravel's Redis store would give it, so the two exclude each other. */
    private function locks(string $prefix, string $backend, Options $options): Locks
    {
        $bound = $options->strings('bound') ?? Lock::BOUND_PREFIXES;
        if ($prefix !== '' && version_compare($this->app->version(), '11', '<')) {
            $prefix .= ':';
        }
        if (!str_starts_with(strtolower($backend), 'redis')) {
            return new Locks($backend, $prefix, $bound, self::MAX_LOCAL_LOCK_NAME);
        }
        if (!preg_match('/[?&]\s*lock_prefix\s*=/i', $backend)) {
            $clientPrefix = (string) $this->config->get('database.redis.options.prefix');
            $backend .= (str_contains($backend, '?') ? '&' : '?') . 'lock_prefix=' . rawurlencode($clientPrefix);
        }
        return new Locks($backend, $prefix, $bound, Names::MAX_NAME);
    }
}
