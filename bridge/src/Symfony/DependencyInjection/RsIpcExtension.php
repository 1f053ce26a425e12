<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use RsIpc\Symfony\Backends;
use RsIpc\Symfony\CacheAdapter;
use RsIpc\Symfony\DashboardController;
use RsIpc\Symfony\RequestListener;
use RsIpc\Symfony\StoreFactory;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\ContainerInterface;
use Symfony\Component\DependencyInjection\Extension\Extension;
use Symfony\Component\DependencyInjection\Reference;

/** @internal */
final class RsIpcExtension extends Extension
{
    public function getAlias(): string
    {
        return 'rsipc';
    }

    /** @param array<array-key, mixed> $configs */
    public function load(array $configs, ContainerBuilder $container): void
    {
        /** @var array{backend: ?string, cache_size: int|string|null, end_requests: ?bool, dashboard_role: ?string} */
        $config = $this->processConfiguration(new Configuration(), $configs);

        $container->register('rsipc.backends', Backends::class)
            ->setArguments([$config['backend'], '%kernel.project_dir%']);
        $container->register('rsipc.store_factory', StoreFactory::class)
            ->setArguments([new Reference('rsipc.backends')]);
        $container->register('rsipc.request_listener', RequestListener::class)
            ->setArguments([$config['end_requests']])
            ->addTag('kernel.event_subscriber')
            ->addTag('kernel.reset', ['method' => 'reset']);

        $optional = static fn (string $id): Reference
            => new Reference($id, ContainerInterface::IGNORE_ON_INVALID_REFERENCE);
        $container->register('rsipc.dashboard', DashboardController::class)
            ->setPublic(true)
            ->setArguments([
                new Reference('rsipc.scopes'),
                '%kernel.environment%',
                $config['dashboard_role'],
                $optional('security.authorization_checker'),
            ]);

        $provider = CachePass::provider($container, 'rsipc://', CachePass::ADAPTER);
        $container->register(CachePass::ADAPTER, CacheAdapter::class)
            ->setAbstract(true)
            ->setArguments([null, '', 0, $optional('cache.default_marshaller'), $config['cache_size'], true])
            ->addMethodCall('setLogger', [$optional('logger')])
            ->addTag('cache.pool', ['provider' => $provider, 'clearer' => 'cache.default_clearer', 'reset' => 'reset'])
            ->addTag('monolog.logger', ['channel' => 'cache']);
    }
}
