<?php

declare(strict_types=1);

namespace RsIpc\Symfony\Messenger;

use RsIpc\Symfony\Backends;
use SensitiveParameter;
use Symfony\Component\Messenger\Transport\Serialization\SerializerInterface;
use Symfony\Component\Messenger\Transport\TransportFactoryInterface;
use Symfony\Component\Messenger\Transport\TransportInterface;

/** @internal */
final class TransportFactory implements TransportFactoryInterface
{
    public function __construct(
        private readonly Backends $backends,
        private readonly WorkerState $worker,
        private readonly Installation $installation,
    ) {
    }

    /** @param array<array-key, mixed> $options */
    public function supports(#[SensitiveParameter] string $dsn, #[SensitiveParameter] array $options): bool
    {
        return Backends::isOurs($dsn);
    }

    /**
     * Throws nothing, since Symfony 5.4's frame above this one would show the DSN in the trace.
     *
     * @param array<array-key, mixed> $options
     */
    public function createTransport(
        #[SensitiveParameter] string $dsn,
        #[SensitiveParameter] array $options,
        SerializerInterface $serializer,
    ): TransportInterface {
        [$dsn, $inDsn] = Backends::takeOptions($dsn, Connection::OPTIONS);
        $name = (string) ($options['transport_name'] ?? 'default');
        unset($options['transport_name']);
        $backend = $this->backends->get($dsn, "framework.messenger.transports.$name");
        $connection = new Connection($backend, $name, $inDsn + $options, $this->installation);

        // Symfony's commands go by the interface, and can retry failed messages without a listing.
        return preg_match('#^(amqps?|gearman):#i', $backend->dsn->reveal()) === 1
            ? new Transport($connection, $serializer, $this->worker)
            : new ListableTransport($connection, $serializer, $this->worker);
    }
}
