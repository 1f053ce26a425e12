<?php

declare(strict_types=1);

use PhpAmqpLib\Channel\AMQPChannel;
use PhpAmqpLib\Connection\AMQPStreamConnection;
use RsIpc\Tests\Child;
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

/**
 * Relays connections to a DSN's broker, until its clients have sent so many frames or this body. It then sends $reply
 * in the broker's place and closes them all, or with null falls silent. It says "cut" then, and repeats what it hears.
 *
 * @return array{string, Child} the DSN that leads through it, and its process
 */
function amqpProxy(string $dsn, int $frames = PHP_INT_MAX, ?string $body = null, ?string $reply = ''): array
{
    $broker = '127.0.0.1:' . parse_url($dsn, PHP_URL_PORT);
    $proxy = spawn(function () use ($broker, $frames, $body, $reply) {
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
        $listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
        say(stream_socket_get_name($listener, false));
        $client = RsIpc\Tests\AmqpRelay::run($listener, $broker, $frames, $body);
        if ($reply !== null) {
            fwrite($client, $reply);
            stream_socket_shutdown($client, STREAM_SHUT_WR);
        }
        say('cut');
        hear();
    });
    return [str_replace($broker, $proxy->line(), $dsn), $proxy];
}
