<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use RsIpc\Console\ScopedCommand;
use RsIpc\Symfony\Operations\ApplicationScopes;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\Compiler\ServiceLocatorTagPass;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Reference;

/**
 * Adds the commands, and tells them every DSN that the other passes have found.
 *
 * @internal
 */
final class OperationsPass implements CompilerPassInterface
{
    public const SCOPES = 'rsipc.scopes';

    public function process(ContainerBuilder $container): void
    {
        [$settings, $failureTransports] = [[], []];
        foreach ($container->getDefinitions() as $id => $definition) {
            $setting = self::ofStore($definition) ?? self::ofTransport($definition);
            if ($setting === null) {
                continue;
            }
            $settings[] = $setting;
            if (($setting['isFailure'] ?? false) === true) {
                $failureTransports[(string) $setting['transport']] = new Reference($id);
            }
        }
        $container->register(self::SCOPES, ApplicationScopes::class)->setArguments([
            new Reference('rsipc.backends'),
            $settings,
            ServiceLocatorTagPass::register($container, $failureTransports),
        ]);
        foreach (ScopedCommand::ALL as $name => $class) {
            $container->register("rsipc.command.$name", $class)
                ->setArguments([new Reference(self::SCOPES)])
                ->addTag('console.command', ['command' => "rsipc:$name"]);
        }
    }

    /** @return ?array<string, mixed> */
    private static function ofStore(Definition $definition): ?array
    {
        $factory = $definition->getFactory();
        $service = is_array($factory) && $factory[0] instanceof Reference ? (string) $factory[0] : null;
        [$first, $second] = array_values($definition->getArguments()) + [null, null];
        return match (true) {
            $service === 'rsipc.store_factory' && $first === 'SemaphoreFactory' => null,
            $service === 'rsipc.store_factory' && is_string($second) => ['setting' => $first, 'dsn' => $second],
            // Every application has this one, and pools that name only the adapter use it.
            $service === 'rsipc.backends' && $second === CachePass::ADAPTER
                => ['setting' => 'rsipc.backend', 'dsn' => $first, 'isSpare' => true],
            $service === 'rsipc.backends' => ['setting' => $second, 'dsn' => $first, 'isOurs' => true],
            default => null,
        };
    }

    /** @return ?array<string, mixed> */
    private static function ofTransport(Definition $definition): ?array
    {
        /** @var array{alias?: string, is_failure_transport?: bool} $tag */
        $tag = $definition->getTag('messenger.receiver')[0] ?? [];
        [$dsn, $options] = array_values($definition->getArguments()) + [null, null];
        return isset($tag['alias']) && is_string($dsn) && is_array($options) ? [
            'setting' => "framework.messenger.transports.{$tag['alias']}",
            'dsn' => $dsn,
            'transport' => $tag['alias'],
            'queue' => $options['queue_name'] ?? null,
            'isFailure' => $tag['is_failure_transport'] ?? false,
        ] : null;
    }
}
