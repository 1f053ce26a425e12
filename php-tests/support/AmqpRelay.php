<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** The loop of amqpProxy(). Clients' bytes pass a frame at a time, and the broker's as they come. */
final class AmqpRelay
{
    /**
     * Gives the client whose frame was the last. The broker has been hung up on by then.
     *
     * @param resource $listener
     * @return resource
     */
    public static function run($listener, string $broker, int $frames, ?string $body)
    {
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true]]);
        $clients = $brokers = [];
        while (true) {
            [$ready, $none] = [[$listener, ...$clients, ...$brokers, STDIN], null];
            stream_select($ready, $none, $none, null);
            $from = current($ready);
            if ($from === STDIN) {
                say(hear());
            } elseif ($from === $listener) {
                $clients[] = $client = stream_socket_accept($listener);
                $brokers[] = stream_socket_client("tcp://$broker", context: $context);
                $header = stream_get_contents($client, 8);
                if ($frames === 0) {
                    return $client;
                }
                fwrite(end($brokers), $header);
            } elseif (($pair = array_search($from, $brokers, true)) !== false) {
                fwrite($clients[$pair], fread($from, 8192) ?: exit);
            } else {
                $frame = stream_get_contents($from, 7) ?: exit;
                $frame .= stream_get_contents($from, unpack('N', $frame, 3)[1] + 1);
                fwrite($brokers[array_search($from, $clients, true)], $frame);
                if (--$frames === 0 || substr($frame, 7, -1) === $body) {
                    return $from;
                }
            }
        }
    }
}
