<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** A running `rsipc dashboard`, and a client that asks it as its page does. */
final class Dashboard
{
    public readonly Child $command;
    public readonly string $url;
    public readonly int $port;
    public readonly string $token;

    public function __construct(string $dsn, string ...$words)
    {
        $this->command = new Child(rsipcCommand($dsn, 'dashboard', '--json', ...$words));
        $line = $this->command->line();
        ['url' => $this->url, 'port' => $this->port, 'token' => $this->token] = json_decode($line, true) ?? fail($line);
    }

    /** @return array<array-key, mixed> */
    public function read(string $report, string ...$parameters): array
    {
        [$status, , $body] = $this->ask('GET', ['read' => $report] + $parameters);
        assertSame(200, $status, "the status of '$body'");
        return json_decode($body, true, flags: JSON_THROW_ON_ERROR);
    }

    /** Gives the status. */
    public function act(string $action, string ...$parameters): int
    {
        return $this->ask('POST', ['do' => $action] + $parameters)[0];
    }

    /**
     * @param array<array-key, string> $parameters
     * @param array<string, ?string> $headers null leaves one out
     * @return array{int, string, string} the status, the head and the body
     */
    public function ask(string $method, array $parameters, array $headers = []): array
    {
        $response = (string) stream_get_contents($this->send($method, $parameters, $headers));
        [$head, $body] = explode("\r\n\r\n", $response, 2);
        return [(int) substr($head, 9, 3), $head, $body];
    }

    /**
     * As ask(), but reads nothing.
     *
     * @param array<array-key, string> $parameters
     * @param array<string, ?string> $headers
     * @return resource
     */
    public function send(string $method, array $parameters, array $headers = [], string $path = '/'): mixed
    {
        $headers += ['Host' => "127.0.0.1:$this->port", 'X-Requested-With' => 'XMLHttpRequest'];
        $request = "$method $path?" . http_build_query(array_map(rawurlencode(...), $parameters)) . " HTTP/1.1\r\n";
        foreach (array_filter($headers + ['X-Rsipc-Token' => $this->token], is_string(...)) as $name => $value) {
            $request .= "$name: $value\r\n";
        }
        $socket = $this->connect() ?: fail('the dashboard does not listen');
        fwrite($socket, "$request\r\n");
        return $socket;
    }

    /** @return resource|false */
    public function connect(): mixed
    {
        return @stream_socket_client("tcp://127.0.0.1:$this->port");
    }
}
