<?php

declare(strict_types=1);

namespace RsIpc\Laravel\Queue;

use Illuminate\Queue\Connectors\ConnectorInterface;
use RsIpc\Laravel\Backend;
use RsIpc\Laravel\Installation;
use RsIpc\Laravel\Options;
use RsIpc\Support\Dsn;
use RsIpc\Support\Extension;
use RsQueue;
use SensitiveParameter;

/**
 * Makes a connection from its configuration.
 *
 * @internal
 */
final class Connector implements ConnectorInterface
{
    /** @param string $defaultPrefix keeps apart the queues of applications that share a back end */
    public function __construct(private readonly Installation $installation, private readonly string $defaultPrefix)
    {
    }

    public function connect(#[SensitiveParameter] array $config): Queue
    {
        Extension::ensureLoaded("Laravel's rsipc queue driver");
        $options = new Options('an rsipc queue connection', $config);
        $prefix = $options->string('prefix') ?? $this->defaultPrefix;
        $backend = new Backend(Dsn::from($options->string('backend')), $this->installation, 'queue', $prefix);
        $size = $options->bytes('size') ?? 8 * 1024 * 1024;

        return new Queue(
            "laravel-queue:$prefix:",
            // Laravel counts attempts against its own limits and keeps failed jobs itself. Payloads are JSON.
            static fn (string $name): RsQueue => new RsQueue(
                $name,
                maxAttempts: null,
                keep: 0.0,
                size: $size,
                allowedClasses: false,
                backend: $backend->dsn()->reveal(),
            ),
            $options->string('queue') ?: 'default',
            $options->seconds('block_for'),
            $options->flag('after_commit'),
        );
    }
}
