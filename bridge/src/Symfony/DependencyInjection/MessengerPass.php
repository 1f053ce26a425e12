<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use RsIpc\Symfony\Messenger\CrashListener;
use RsIpc\Symfony\Messenger\Installation;
use RsIpc\Symfony\Messenger\TransportFactory;
use RsIpc\Symfony\Messenger\WorkerState;
use RsIpc\Symfony\StoreFactory;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\Lock\PersistingStoreInterface;

/**
 * Adds the transport, where Messenger is enabled.
 *
 * @internal
 */
final class MessengerPass implements CompilerPassInterface
{
    private const FAILURE_LISTENER = 'messenger.failure.send_failed_message_to_failure_transport_listener';
    private const DEDUPLICATION = 'messenger.middleware.deduplicate_middleware';

    public function process(ContainerBuilder $container): void
    {
        if (!$container->has('messenger.transport_factory')) {
            return;
        }
        $worker = new Reference('rsipc.messenger.worker_state');
        $container->register((string) $worker, WorkerState::class)->addTag('kernel.event_subscriber');

        $installation = new Definition(Installation::class, ['%kernel.project_dir%', '%env(default::APP_SECRET)%']);
        $container->register('rsipc.messenger.transport_factory', TransportFactory::class)
            ->setArguments([new Reference('rsipc.backends'), $worker, $installation])
            ->addTag('messenger.transport_factory');

        $failureTransports = $container->hasDefinition(self::FAILURE_LISTENER)
            ? $container->getDefinition(self::FAILURE_LISTENER)->getArgument(0)
            : null;
        $container->register('rsipc.messenger.crash_listener', CrashListener::class)
            ->setArguments([$worker, $failureTransports])
            ->addTag('kernel.event_subscriber');

        if ($container->hasDefinition(self::DEDUPLICATION)) {
            self::detachDeduplication($container, $container->getDefinition(self::DEDUPLICATION));
        }
    }

    /** The dispatcher takes that lock and the worker releases it, so its key travels in the message. */
    private static function detachDeduplication(ContainerBuilder $container, Definition $middleware): void
    {
        $id = $middleware->getArgument(0);
        $factory = $id instanceof Reference && $container->has((string) $id)
            ? $container->findDefinition((string) $id)
            : null;
        if (!$factory instanceof ChildDefinition || $factory->getParent() !== 'lock.factory.abstract') {
            return;
        }
        $store = self::detach($container, $factory->getArgument(0));
        $container->setDefinition('.rsipc.deduplication.lock_factory', (clone $factory)->replaceArgument(0, $store));
        $middleware->replaceArgument(0, new Reference('.rsipc.deduplication.lock_factory'));
    }

    private static function detach(ContainerBuilder $container, mixed $store): Definition
    {
        $combined = $store instanceof Reference ? $container->findDefinition((string) $store) : null;
        if ($combined instanceof ChildDefinition && $combined->getParent() === 'lock.store.combined.abstract') {
            $detach = static fn (mixed $member): Definition => self::detach($container, $member);
            /** @var list<mixed> $members */
            $members = $combined->getArgument(0);
            return (clone $combined)->replaceArgument(0, array_map($detach, $members));
        }
        return (new Definition(PersistingStoreInterface::class, [$store]))->setFactory([StoreFactory::class, 'detach']);
    }
}
