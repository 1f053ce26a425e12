<?php

declare(strict_types=1);

use RsIpc\Tests\GearmanServer;

/** A DSN on a gearmand of its own, which ends at clean-up. */
function gearmanDsn(): string
{
    return GearmanServer::start()->dsn();
}

/** A packet of the Gearman protocol. $magic is REQ or RES. */
function gearmanPacket(string $magic, int $type, string ...$arguments): string
{
    $body = implode("\0", $arguments);
    return "\0$magic" . pack('NN', $type, strlen($body)) . $body;
}

/**
 * @param resource $stream
 * @return ?array{int, string} the next packet's type and body, or null at the end of the stream
 */
function readGearmanPacket($stream): ?array
{
    $header = (string) stream_get_contents($stream, 12);
    if (strlen($header) < 12) {
        return null;
    }
    [1 => $type, 2 => $length] = unpack('N2', $header, 4);
    return [$type, $length > 0 ? stream_get_contents($stream, $length) : ''];
}

/** An ack has no reply, so gearmand may not have acted on another process's yet. */
function awaitCounts(RsQueue $queue, int $ready = 0, int $delayed = 0, int $running = 0, int $failed = 0): void
{
    $expected = compact('ready', 'delayed', 'running', 'failed');
    eventually(fn () => array_slice($queue->counts(), 0, 4) === $expected, 'counts of ' . json_encode($expected));
}
