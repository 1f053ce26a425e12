<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsIpc\Symfony\DependencyInjection\CachePass;
use RsIpc\Symfony\DependencyInjection\MessengerPass;
use RsIpc\Symfony\DependencyInjection\OperationsPass;
use RsIpc\Symfony\DependencyInjection\RsIpcExtension;
use RsIpc\Symfony\DependencyInjection\StorePass;
use Symfony\Component\DependencyInjection\Compiler\PassConfig;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\ExtensionInterface;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Lets the framework's settings for locks, semaphores, caches, sessions and Messenger take rsipc's DSNs. */
final class RsIpcBundle extends Bundle
{
    /** Ahead of Symfony's own passes, which take a DSN that they do not know for a service's id, and quote it. */
    private const PRIORITY = 128;

    public function build(ContainerBuilder $container): void
    {
        foreach ([new StorePass(), new CachePass(), new MessengerPass(), new OperationsPass()] as $pass) {
            $container->addCompilerPass($pass, PassConfig::TYPE_BEFORE_OPTIMIZATION, self::PRIORITY);
        }
    }

    public function getContainerExtension(): ExtensionInterface
    {
        return new RsIpcExtension();
    }
}
