<?php

declare(strict_types=1);

namespace RsIpc\Tests;

use RuntimeException;

/** A server or Sentinel of the test's own, on a loopback port and a Unix socket. It ends at clean-up. */
final class RedisServer
{
    public readonly string $folder;
    public readonly string $socket;
    public int $port;
    public Child $process;

    /** @var resource|null */
    private $control = null;

    /** @param list<string> $config lines of redis.conf, where {port} is the port */
    private function __construct(array $config, private readonly bool $isSentinel)
    {
        $this->folder = tempFolder();
        $this->socket = "$this->folder/socket";
        $common = ['port {port}', 'bind 127.0.0.1', "unixsocket $this->socket", "dir $this->folder", 'logfile log'];
        $text = implode("\n", [...$common, ...($isSentinel ? [] : ['save ""']), ...$config, '']);
        for ($tries = 0; $tries < 10; $tries++) {
            // Below the kernel's own range, also with the 10,000 that a Cluster adds for its bus.
            $this->port = random_int(11_300, 22_000);
            file_put_contents("$this->folder/redis.conf", str_replace('{port}', (string) $this->port, $text));
            if ($this->launch()) {
                return;
            }
        }
        fail("Redis did not start: {$this->process->output()}{$this->log()}");
    }

    public static function start(string ...$config): self
    {
        return new self(array_values($config), false);
    }

    public static function startSentinel(string ...$config): self
    {
        return new self(array_values($config), true);
    }

    /** @param array<string, string|int|float> $options */
    public function dsn(array $options = []): string
    {
        return "redis://{$this->address()}" . redisOptions($options);
    }

    public function address(): string
    {
        return "127.0.0.1:$this->port";
    }

    /** Kills the server if it lives, and starts it on the same port. It has only what it had saved. */
    public function restart(): void
    {
        if (processState($this->process->pid) !== null) {
            $this->process->kill();
        }
        $this->launch() || fail("Redis did not restart: {$this->log()}");
    }

    /** Sends a command over the Unix socket. An error reply is a RuntimeException. */
    public function command(string|int ...$words): mixed
    {
        if ($this->control === null || feof($this->control)) {
            $this->control = stream_socket_client("unix://$this->socket") ?: fail('cannot reach Redis');
        }
        $bulk = fn (string|int $word): string => '$' . strlen((string) $word) . "\r\n$word\r\n";
        fwrite($this->control, '*' . count($words) . "\r\n" . implode('', array_map($bulk, $words)));
        return self::readReply($this->control);
    }

    /** One field of INFO. */
    public function info(string $field): ?string
    {
        return preg_match("/^$field:(.*)\r/m", $this->command('INFO', 'all'), $match) ? $match[1] : null;
    }

    /** How often a command has run, in scripts too. */
    public function calls(string $command): int
    {
        return (int) substr($this->info("cmdstat_$command") ?? '', strlen('calls='));
    }

    /** @return list<string> */
    public function keys(): array
    {
        $keys = $this->command('KEYS', '*');
        sort($keys);
        return $keys;
    }

    /** @param resource $stream */
    private static function readReply($stream): mixed
    {
        $line = fgets($stream) ?: fail('Redis gave no reply');
        $rest = substr($line, 1, -2);
        return match (true) {
            $line[0] === '-' => throw new RuntimeException($rest),
            $line[0] === '+' => $rest,
            $line[0] === ':' => (int) $rest,
            $rest === '-1' => null,
            $line[0] === '$' => substr((string) stream_get_contents($stream, (int) $rest + 2), 0, -2),
            default => array_map(fn () => self::readReply($stream), array_fill(0, (int) $rest, null)),
        };
    }

    /** False when the server ended, as it does when its port is taken. */
    private function launch(): bool
    {
        remove("$this->folder/log");
        $program = getenv('RSIPC_TEST_REDIS_SERVER') ?: 'redis-server';
        $mode = $this->isSentinel ? ['--sentinel'] : [];
        $this->process = new Child([$program, "$this->folder/redis.conf", ...$mode]);
        $isReady = fn (): bool => preg_match('/ready to accept|Sentinel ID is/i', $this->log()) === 1;
        eventually(fn () => $isReady() || processState($this->process->pid) === null, 'Redis to start');
        return $isReady();
    }

    private function log(): string
    {
        return (string) @file_get_contents("$this->folder/log");
    }
}
