<?php

declare(strict_types=1);

namespace RsIpc\Tests;

/** A gearmand of the test's own, on a loopback port. It ends at clean-up. */
final class GearmanServer
{
    public int $port;
    public Child $process;

    private readonly string $folder;

    /** @param list<string> $options */
    private function __construct(private readonly array $options)
    {
        $this->folder = tempFolder();
        for ($tries = 0; $tries < 10; $tries++) {
            // Below the kernel's own range.
            $this->port = random_int(22_100, 30_000);
            if ($this->launch()) {
                return;
            }
        }
        fail("gearmand did not start: {$this->log()}");
    }

    /** With gearmand's defaults, but for these options. */
    public static function start(string ...$options): self
    {
        return new self(array_values($options));
    }

    /** With a persistent queue, so that its background jobs outlast restart(). */
    public static function startPersistent(): self
    {
        return self::start('--queue-type=libsqlite3', '--libsqlite3-db=' . tempPath('/dev/shm', 'gearmand-'));
    }

    /** @param array<string, string|int|float> $options */
    public function dsn(array $options = [], self ...$others): string
    {
        $hosts = implode(',', array_map(fn (self $server) => "127.0.0.1:$server->port", [$this, ...$others]));
        $options += ['timeout' => PATIENCE];
        return "gearman://$hosts?" . http_build_query($options, encoding_type: PHP_QUERY_RFC3986);
    }

    /**
     * The command line of Gearman's own `gearman`, on this server.
     *
     * @return list<string>
     */
    public function tool(string ...$arguments): array
    {
        return ['gearman', '-h', '127.0.0.1', '-p', (string) $this->port, ...$arguments];
    }

    /** @return resource */
    public function connect()
    {
        return stream_socket_client("tcp://127.0.0.1:$this->port") ?: fail('cannot reach gearmand');
    }

    /** @return array<string, list<int>> the jobs, the running jobs and the workers of each function */
    public function status(): array
    {
        $stream = $this->connect();
        fwrite($stream, "status\n");
        for ($rows = []; ($line = fgets($stream) ?: fail('no status')) !== ".\n";) {
            $fields = explode("\t", $line);
            $rows[$fields[0]] = array_map(intval(...), array_slice($fields, 1));
        }
        return $rows;
    }

    /** Kills the server if it lives, and starts it on the same port. */
    public function restart(): void
    {
        if (processState($this->process->pid) !== null) {
            $this->process->kill();
        }
        $this->launch() || fail("gearmand did not restart: {$this->log()}");
    }

    /** False when the port is taken. */
    private function launch(): bool
    {
        // gearmand would wait for it.
        $probe = @stream_socket_server("tcp://127.0.0.1:$this->port");
        if ($probe === false) {
            return false;
        }
        fclose($probe);
        remove("$this->folder/log");
        $this->process = new Child([
            ...['/usr/sbin/gearmand', '--listen=127.0.0.1', "--port=$this->port", '--config-file=/dev/null'],
            ...["--pid-file=$this->folder/pid", "--log-file=$this->folder/log", '--verbose=INFO', ...$this->options],
        ]);
        $isReady = fn (): bool => str_contains($this->log(), 'Listening on');
        eventually(fn () => $isReady() || processState($this->process->pid) === null, 'gearmand to start');
        return $isReady();
    }

    private function log(): string
    {
        return (string) @file_get_contents("$this->folder/log");
    }
}
