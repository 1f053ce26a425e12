<?php

declare(strict_types=1);

namespace RsIpc\Tests\Symfony;

use RsIpc\Symfony\RsIpcBundle;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Component\Config\Loader\LoaderInterface;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\HttpKernel\Kernel as BaseKernel;
use Symfony\Component\HttpKernel\Log\Logger;

final class Kernel extends BaseKernel implements CompilerPassInterface
{
    /** @param list<object> $moreBundles */
    public function __construct(
        private readonly string $folder,
        string $environment = 'test',
        private readonly array $moreBundles = [],
    ) {
        parent::__construct($environment, false);
    }

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle(), new RsIpcBundle(), ...$this->moreBundles];
    }

    public function getProjectDir(): string
    {
        return $this->folder;
    }

    public function registerContainerConfiguration(LoaderInterface $loader): void
    {
        $loader->load(function (ContainerBuilder $container): void {
            $container->loadFromExtension('framework', ['test' => true, 'secret' => 'none']);
            $container->register('logger', Logger::class)->setArguments(['warning', "$this->folder/var/test.log"]);
            $container->register(Handler::class)->addTag('messenger.message_handler');
        });
        $loader->load("$this->folder/config.yaml");
    }

    /** Keeps the services that no other service uses. */
    public function process(ContainerBuilder $container): void
    {
        $wanted = '/^(lock\.(\w+\.)?factory|semaphore\..*factory|limiter\.\w+|session\.handler|.*SemaphoreFactory'
            . '|cache\.app\.taggable|pool\.\w+|messenger\.(default_bus|transport\.\w+))$/';
        foreach ([...$container->getDefinitions(), ...$container->getAliases()] as $id => $service) {
            if (preg_match($wanted, $id) && !str_contains($id, 'abstract') && !str_contains($id, 'serializer')) {
                $service->setPublic(true);
            }
        }
    }

    /** Handles a request with this controller, and does not terminate it. */
    public function visit(callable $controller, array $cookies = []): Response
    {
        $request = Request::create('/', cookies: $cookies);
        $request->attributes->set('_controller', fn (Request $request) => new Response((string) $controller($request)));
        return $this->handle($request, catch: false);
    }

    protected function getContainerClass(): string
    {
        return 'Container' . md5($this->folder);
    }
}
