<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Container\Container;
use Illuminate\Queue\Connectors\ConnectorInterface;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Operations\Conventions;
use RsIpc\Laravel\Options;
use RsIpc\Laravel\Services;
use SensitiveParameter;

/**
 * Makes a connection from its configuration.
 *
 * @internal
 */
final class Connector implements ConnectorInterface
{
    public function __construct(private readonly Container $app)
    {
    }

    public function connect(#[SensitiveParameter] array $config): Queue
    {
        $settings = Services::get($this->app, Config::class);
        $options = Options::among($settings, 'queue.connections', $config);
        $prefix = $options->string('prefix') ?? (string) $settings->get('app.name');
        $backend = Backend::from($this->app, $options, 'queue', $prefix, $options->key('driver'));

        return new Queue(
            new Queues($backend, Conventions::QUEUE . "$prefix:", $options->size('size'), $options->key('size')),
            $options->string('queue') ?: 'default',
            $options->seconds('block_for'),
            $options->flag('after_commit'),
        );
    }
}
