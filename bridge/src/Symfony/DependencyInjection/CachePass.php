<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use RsIpc\Symfony\Backend;
use SensitiveParameter;
use Symfony\Component\Cache\Adapter\ChainAdapter;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\RateLimiter\Storage\CacheStorage;

/**
 * Turns the DSNs of framework.cache, given as an adapter or as our adapter's provider, into services.
 *
 * @internal
 */
final class CachePass implements CompilerPassInterface
{
    public const ADAPTER = 'cache.adapter.rsipc';

    /** Registers a back end, and gives its id. */
    public static function provider(
        ContainerBuilder $container,
        #[SensitiveParameter] string $dsn,
        string $setting,
    ): string {
        $container->register($id = ".rsipc.provider.$setting", Backend::class)
            ->setFactory([new Reference('rsipc.backends'), 'get'])
            ->setArguments([$dsn, $setting]);
        return $id;
    }

    public function process(ContainerBuilder $container): void
    {
        $pools = [];
        foreach (array_keys($container->findTaggedServiceIds('cache.pool')) as $id) {
            $pools[$id] = $pool = $container->getDefinition($id);
            if ($pool instanceof ChildDefinition && self::isDsn($container, $pool->getParent())) {
                self::setProvider($pool, self::provider($container, $pool->getParent(), self::setting($id)));
                $pool->setParent(self::ADAPTER);
            }
        }
        foreach ($pools as $id => $pool) {
            $provider = (string) ($pool->getTag('cache.pool')[0]['provider'] ?? '');
            if ($pool->getClass() === ChainAdapter::class) {
                self::processChain($container, $pool, self::setting($id));
            } elseif (self::isOurs($container, $id) && self::isDsn($container, $provider)) {
                self::setProvider($pool, self::provider($container, $provider, self::setting($id) . '.provider'));
            }
        }
        self::spareFromEviction($container);
    }

    private static function processChain(ContainerBuilder $container, Definition $chain, string $setting): void
    {
        $adapters = [];
        /** @var array<array-key, mixed> $members */
        $members = $chain->getArgument(0);
        foreach ($members as $provider => $adapter) {
            if (is_string($adapter) && self::isDsn($container, $adapter)) {
                [$provider, $adapter] = [$adapter, self::ADAPTER];
            }
            $isOurs = is_string($adapter) && self::isOurs($container, $adapter);
            if ($isOurs && is_string($provider) && self::isDsn($container, $provider)) {
                $provider = self::provider($container, $provider, "$setting.adapters." . count($adapters));
            }
            $adapters[$provider] = $adapter;
        }
        $chain->replaceArgument(0, $adapters);
    }

    /** An evicted rate limit would let requests through, and an evicted signal would leave workers running. */
    private static function spareFromEviction(ContainerBuilder $container): void
    {
        $pools = ['cache.rate_limiter', 'cache.messenger.restart_workers_signal'];
        foreach ($container->getDefinitions() as $definition) {
            $pool = $definition->getClass() === CacheStorage::class ? $definition->getArguments()[0] ?? null : null;
            if ($pool instanceof Reference) {
                $pools[] = (string) $pool;
            }
        }
        foreach ($pools as $id) {
            // Other pools inherit from cache.app.
            if ($id !== 'cache.app' && self::isOurs($container, $id)) {
                $container->findDefinition($id)->replaceArgument(5, false);
            }
        }
    }

    private static function isOurs(ContainerBuilder $container, string $id): bool
    {
        for ($seen = []; $id !== self::ADAPTER && !isset($seen[$id]); $id = $pool->getParent()) {
            $seen[$id] = true;
            $pool = $container->has($id) ? $container->findDefinition($id) : null;
            if (!$pool instanceof ChildDefinition) {
                return false;
            }
        }
        return $id === self::ADAPTER;
    }

    private static function isDsn(ContainerBuilder $container, #[SensitiveParameter] string $text): bool
    {
        return str_contains($text, ':/') || $container->resolveEnvPlaceholders($text) !== $text;
    }

    private static function setProvider(Definition $pool, string $provider): void
    {
        /** @var array<string, mixed> $tag */
        $tag = $pool->getTag('cache.pool')[0] ?? [];
        $pool->clearTag('cache.pool')->addTag('cache.pool', ['provider' => $provider] + $tag);
    }

    private static function setting(string $id): string
    {
        return in_array($id, ['cache.app', 'cache.system'], true)
            ? "framework.$id"
            : 'framework.cache.pools.' . (string) preg_replace('/^\.(.+)\.inner$/', '$1', $id);
    }
}
