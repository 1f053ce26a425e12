<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use Symfony\Component\DependencyInjection\Argument\AbstractArgument;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\Semaphore\PersistingStoreInterface;
use Symfony\Component\Semaphore\SemaphoreFactory;

/**
 * Sends the DSNs of framework.lock, framework.semaphore and framework.session to our StoreFactory.
 *
 * @internal
 */
final class StorePass implements CompilerPassInterface
{
    public function process(ContainerBuilder $container): void
    {
        foreach ($container->getDefinitions() as $id => $store) {
            $match = [];
            if (preg_match('/^\.(lock|semaphore)\.(.+)\.store\./', $id, $match) && $store->getFactory()) {
                $setting = "framework.$match[1]" . ($match[2] === 'default' ? '' : ".$match[2]");
                self::redirect($store, $match[1], $setting);
            }
        }
        if ($container->hasDefinition('session.abstract_handler')) {
            self::processSession($container);
        }
        // Symfony 5.4 has no framework.semaphore.
        if (class_exists(SemaphoreFactory::class) && !$container->has(SemaphoreFactory::class)) {
            $store = new Definition(PersistingStoreInterface::class, ['rsipc://']);
            self::redirect($store, 'semaphore', 'SemaphoreFactory');
            $container->register(SemaphoreFactory::class, SemaphoreFactory::class)->setArguments([$store]);
        }
    }

    private static function processSession(ContainerBuilder $container): void
    {
        $handler = $container->getDefinition('session.abstract_handler');
        // Symfony 5.4 takes a scheme with a plus sign for a service's id.
        $id = $container->hasAlias('session.handler') ? (string) $container->getAlias('session.handler') : '';
        if (str_contains($id, ':/')) {
            $handler->replaceArgument(0, $id);
            $container->setAlias('session.handler', 'session.abstract_handler');
        }
        if (!$handler->getArgument(0) instanceof AbstractArgument) {
            self::redirect($handler, 'session', 'framework.session.handler_id');
        }
    }

    private static function redirect(Definition $store, string $method, string $setting): void
    {
        $store->setFactory([new Reference('rsipc.store_factory'), $method])
            ->setArguments([$setting, ...$store->getArguments()]);
    }
}
