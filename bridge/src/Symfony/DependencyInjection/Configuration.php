<?php

declare(strict_types=1);

namespace RsIpc\Symfony\DependencyInjection;

use Symfony\Component\Config\Definition\Builder\ArrayNodeDefinition;
use Symfony\Component\Config\Definition\Builder\TreeBuilder;
use Symfony\Component\Config\Definition\ConfigurationInterface;

/** @internal */
final class Configuration implements ConfigurationInterface
{
    public function getConfigTreeBuilder(): TreeBuilder
    {
        $tree = new TreeBuilder('rsipc');
        /** @var ArrayNodeDefinition $root */
        $root = $tree->getRootNode();
        $settings = $root->children();
        $settings->scalarNode('backend')->defaultNull()
            ->info('The DSN that rsipc:// stands for. By default the INI setting rsipc.backend.');
        $settings->scalarNode('cache_size')->defaultNull()
            ->info("The limit of all cache pools together, such as 256M. By default a quarter of the DSN's max_size.");
        $settings->booleanNode('end_requests')->defaultNull()
            ->info("Whether kernel.terminate ends the request's holds. By default, under a worker runtime.");
        $settings->scalarNode('dashboard_role')->defaultNull()
            ->info('The role that may use the dashboard. By default it is open only on your own machine, in dev.');
        return $tree;
    }
}
