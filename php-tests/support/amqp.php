<?php

declare(strict_types=1);

use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Connection\AMQPStreamConnection;
use RsIpc\Tests\RabbitMq;

/**
 * A DSN on a virtual host of its own, on the shared RabbitMQ.
 *
 * @param array<string, string|int|float> $options
 */
function amqpDsn(array $options = []): string
{
    return RabbitMq::shared()->dsn($options);
}

/** Another program's view of a DSN's virtual host, through php-amqplib. Its publishes are to be confirmed. */
function amqplibChannel(string $dsn): AMQPChannel
{
    require_once 'PhpAmqpLib/autoload.php';
    ['host' => $host, 'port' => $port, 'user' => $user, 'pass' => $password, 'path' => $path] = parse_url($dsn);
    $connection = new AMQPStreamConnection(
        $host,
        $port,
        $user,
        $password,
        substr($path, 1),
        connection_timeout: PATIENCE,
        read_write_timeout: PATIENCE,
    );
    defer($connection->close(...));
    $channel = $connection->channel();
    $channel->confirm_select();
    return $channel;
}
